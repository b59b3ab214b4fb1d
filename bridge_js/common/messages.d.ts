/** What the shell and a frame say to each other, besides gateway calls. */

export interface Appearance {
  theme: "light" | "dark";
  locale: string;
}

export interface ScrollPosition {
  /** Child indexes from the root element; empty for the document. */
  path: number[];
  x: number;
  y: number;
}

/** A page's `localStorage` changes, where null removes a key. */
export interface LocalBatch {
  page: string;
  sequence: number;
  changes: [string, string | null][];
}

/** Kept in the frame's name, which is all that a page can read synchronously and all that outlives a reload. */
export interface Carried extends Appearance {
  base: string;
  ticket: string;
  params?: object;
  isInspected?: boolean;
  scroll?: ScrollPosition[];
  session?: [string, string][];
  unsaved?: LocalBatch;
}

/** Something that went wrong in a frame, or a line of its console. The shell treats every field as untrusted text. */
export interface Report {
  kind: "error" | "resource" | "request" | "blocked" | "unavailable" | "unsaved" | "console" | "missing";
  message: string;
  url?: string;
  /** For `blocked`, the host's verdict; for `console`, the level; for an error, its stack. */
  detail?: string;
}
