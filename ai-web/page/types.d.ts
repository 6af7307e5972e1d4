// What the API gives, as far as the page uses it.

type Child = Node | string | null | undefined | false;

interface Span {
  text: string;
  strong?: boolean;
  emphasis?: boolean;
  struck?: boolean;
  code?: boolean;
  link?: string;
}
interface Container {
  kind: "quote" | "item";
  is_new: boolean;
  is_first?: boolean;
  number?: number | null;
}
type Block = { containers?: Container[]; continues?: boolean } & (
  | { kind: "paragraph"; spans: Span[] }
  | { kind: "heading"; level: number; spans: Span[] }
  | { kind: "code"; language: string; tokens: { text: string; kind?: string }[] }
  | { kind: "table"; align: string[]; head: Span[][]; rows: Span[][][] }
  | { kind: "rule" }
);

interface Usage {
  input_tokens: number;
  output_tokens: number;
  cached_tokens?: number;
  cost?: number;
  cost_is_partial?: boolean;
}
interface ToolCall {
  id: string;
  name: string;
  arguments: Record<string, unknown>;
}
interface Attachment {
  name: string;
  text: string;
  source?: unknown;
  image?: { media_type: string; base64: string };
}
interface UserMessage {
  input: string;
  attachments?: Attachment[];
}
interface FileDiff {
  path: string;
  diff?: string;
  note?: string | null;
  added?: number;
  removed?: number;
}
interface PlanStep {
  step: string;
  status: string;
}
interface Progress {
  label: string;
  done: number;
  total: number;
}
interface TurnReport {
  files: FileDiff[];
  check?: Check;
  steps: number;
  usage: Usage | null;
}
interface Check {
  status: "passed" | "failed" | "not_checked";
  command?: string;
}
interface Outcome {
  kind: string;
  message?: string;
}

interface ToolPart {
  call: ToolCall;
  title: string;
  stage: "called" | "waiting" | "running" | "finished";
  status: string | null;
  sandboxed: boolean;
  output: string;
  edits: FileDiff[];
}
type Part =
  | { type: "plan"; content: PlanStep[] }
  | { type: "progress"; content: Progress }
  | { type: "steering"; content: UserMessage }
  | { type: "attachment"; content: Attachment }
  | { type: "activity"; content: { title: string; detail: string } }
  | { type: "notice"; content: string }
  | { type: "custom"; content: { kind: string; data: unknown } };
type Change = { within?: string[] } & (
  | { type: "turn_started"; content: [number, UserMessage] }
  | { type: "turn_finished"; content: [Outcome, TurnReport] }
  | { type: "rewound"; content: number }
  | { type: "text" | "reasoning" | "queued"; content: string }
  | { type: "part"; content: Part }
  | { type: "call"; content: ToolPart }
  | { type: "call_output"; content: [string, string] }
  | { type: "reply_ended" | "reply_discarded" | "usage" }
);
interface SessionEvent {
  type: string;
  blocks?: Block[];
  changes: Change[];
}

interface Approval {
  kind: "approval";
  id: string;
  call: ToolCall;
  title: string;
  reason: string | null;
  choices: { id: string; label: string }[];
  files?: FileDiff[];
  command?: string;
}
interface Question {
  kind: "question";
  id: string;
  text: string;
  options: string[];
}
interface SessionOptions {
  model: string | null;
  mode: string;
  approval: string;
}
interface SessionState {
  running: boolean;
  ask: Approval | Question | null;
  options: SessionOptions;
  status: { model: string; context_tokens: number | null; context_window: number | null; files_to_review: number };
}
interface Session extends SessionState {
  id: string;
  title: string;
  events: number;
  turns: { number: number; event: number }[];
}
interface SessionSummary {
  id: string;
  title: string;
  updated: number;
  running: boolean;
  waiting: boolean;
}
interface Review {
  path: string;
  hunks: string[];
  overlaps_later_edits: boolean;
}
interface Completion {
  replaces: string;
  text: string;
  description: string;
}
type Upload = { name: string } & ({ base64: string } | { text: string });
interface Models {
  models: string[];
  /** Megabytes, for those that have to be downloaded. */
  downloads: Record<string, number>;
}
interface Status {
  workspace: string;
  names_a_model: boolean;
  default_model: string | null;
  services: string[];
  warnings: string[];
}

interface RequestPart {
  kind: string;
  origin: string;
  text: string;
  tokens: number;
}
interface ExchangeSummary {
  id: string;
  time: number;
  agent: string;
  purpose: string;
  session: string | null;
  model: string;
  prompt: string | null;
  preview: string;
  snippet?: string;
  status: string;
  milliseconds: number | null;
  usage: Usage | null;
  cost: number | null;
}
interface Exchange extends ExchangeSummary {
  request: unknown;
  body: unknown;
  parts: RequestPart[];
  context_window: number | null;
  error: { message: string } | null;
  reply: { message: { text: string; reasoning?: string; tool_calls?: ToolCall[] } };
}
interface UsageTotal {
  agent: string;
  model: string;
  requests: number;
  usage: Usage | null;
  cost: number | null;
  unpriced: number;
  uncounted: number;
  failed: number;
}

interface Agent {
  id: string;
  description: string;
  enabled: boolean;
  model: string | null;
  models: Record<string, string[]>;
  prompts: string[];
  variant: string | null;
  variants: string[];
  variables: string[];
  tools: string[];
}
interface PromptProblem {
  file: string;
  line: number;
  problem: string;
}
interface PromptInfo {
  id: string;
  file: string | null;
  is_built_in: boolean;
  agents: string[];
}
interface Prompt extends PromptInfo {
  text: string;
  diff: string;
  problems: PromptProblem[];
  is_unselected_variant: boolean;
  kept?: string[];
}

/** One of the three tabs. `show` gets what follows its name in the address. */
interface View {
  root: HTMLElement;
  show(path: string[], query: URLSearchParams): Promise<void>;
  hide?(): void;
}

/** The program that shows the page. */
interface Host {
  fetch(path: string, options: RequestInit): Promise<Response>;
  /** Whether the errors of `fetch` are for the user. */
  explainsFailures?: boolean;
  /** Whether the page may take the focus when a session opens. */
  takesFocus?(): boolean;
  /** Shows a file's change in its own view: one that waits in the approval `ask`, or else for review. */
  showDiff?(path: string, ask?: string): unknown;
  /** The session that is shown, its state, or its files have changed. */
  update?(session: string, state: SessionState): void;
  /** Set by the page. Puts a message into the box, or sends it. */
  compose?(text: string, files: Upload[], sends: boolean): Promise<void>;
}
