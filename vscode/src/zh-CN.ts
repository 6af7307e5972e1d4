// Simplified Chinese, translated by a model. The English text is the key.

export const messages = {
  Accept: "接受",
  "Accept hunk": "接受此处",
  "Choose the program": "选择程序",
  "Explain this terminal output, and what to do about it.": "请解释这段终端输出，并说明该怎么办。",
  "Fix this with Oriel": "用 Oriel 修复",
  "Fix this problem in {place}: {message}": "请修复 {place} 的这个问题：{message}",
  "Open a folder to use Oriel.": "请先打开一个文件夹，再使用 Oriel。",
  "Oriel has stopped, and is starting again.": "Oriel 已停止，正在重新启动。",
  "Oriel does not start: {reason}": "Oriel 无法启动：{reason}",
  "Oriel is editing…": "Oriel 正在修改…",
  Reject: "拒绝",
  "Reject hunk": "拒绝此处",
  "Select some of the terminal's output first.": "请先选中终端里的一段输出。",
  "Select some text first.": "请先选中一段文本。",
  "Show the log": "显示日志",
  "The program `oriel` was not found. Install it with `cargo install --locked --path oriel-cli` in a checkout of Oriel, or set `oriel.path`.":
    "找不到 `oriel` 程序。请在 Oriel 的源码目录中运行 `cargo install --locked --path oriel-cli` 安装，或设置 `oriel.path`。",
  "The selection has changed meanwhile, so the edit is opened beside it.":
    "所选内容在此期间已被改动，因此修改结果在旁边打开。",
  "What should change?": "要怎么修改？",
  "{name} (proposed)": "{name}（建议的修改）",
  "{name} (to review)": "{name}（待审阅）",
};
