/** A tool of the page's, in WebMCP's shape. */
export interface Tool<Input = any> {
  name: string;
  description: string;
  /** A JSON Schema for an object. Input that does not fit it never reaches `execute`. */
  inputSchema?: object;
  /** Returns text, any JSON value, or MCP's `{ content, isError }`, within 30 seconds. */
  execute(input: Input): unknown;
  /** Without `readOnlyHint`, each call needs the user's Allow. */
  annotations?: { readOnlyHint?: boolean };
}

export interface Answer {
  result: string;
  usage: {
    input_tokens: number;
    output_tokens: number;
    cache_read_input_tokens: number;
    cache_creation_input_tokens: number;
  };
  /** In dollars. */
  cost: number;
}

export interface IntabAgentElement extends HTMLElement {
  open(): void;
  close(): void;
  stop(): void;
  /** Works while closed. Rejects if the run fails, is stopped or reaches a limit. */
  ask(text: string, options?: { files?: Iterable<Blob> }): Promise<Answer>;
  registerTool<Input>(tool: Tool<Input>, options?: { signal?: AbortSignal }): void;
  /** What the agent should know about this page or user: any JSON value. */
  setContext(value: unknown): void;
  readonly files: {
    /** A text file's text, or any other file's bytes. */
    read(path: string): Promise<string | Blob>;
    write(path: string, content: BlobPart): Promise<void>;
    list(): Promise<{ path: string; bytes: number }[]>;
  };
  /** Gives a visitor token. It is called again when one has expired. */
  getToken?: () => string | Promise<string>;
}

export interface IntabEventMap {
  /** The element is in the page, and its members can be used. */
  'intab:ready': CustomEvent<null>;
  'intab:open': CustomEvent<null>;
  'intab:close': CustomEvent<null>;
  'intab:message': CustomEvent<{ role: 'user' | 'assistant'; text: string }>;
  'intab:tool': CustomEvent<{ name: string; input: object; result: string; isError: boolean }>;
  'intab:done': CustomEvent<Answer>;
  'intab:error': CustomEvent<{ message: string }>;
}

declare global {
  interface HTMLElementTagNameMap {
    'intab-agent': IntabAgentElement;
  }
  interface GlobalEventHandlersEventMap extends IntabEventMap {}
}
