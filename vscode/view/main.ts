// The sidebar: the page of `oriel serve`, in the editor's theme.

import "./style.css";
import { editor } from "./connect";
import "../../ai-web/page/main.js";

editor.postMessage({ type: "ready" });
