// The data that the page holds for its scripts. Each type mirrors the Go type of the same name, which has the comments.

interface PageData {
  rows: Row[];
  groups: Group[];
  sets: ThreadSet[];
  culprits: TitledStack[];
  likely: TitledStack[];
  lockGraphs: LockGraph[];
  heap: HeapData | null;
}

interface Row {
  kind: "native" | "system" | "managed" | "stub" | "signal" | "fold";
  name: string;
  method?: string;
  place?: string;
  remarks?: string;
  details?: string;
  atFault?: boolean;
  folded?: number;
}

interface TitledStack {
  title: string;
  facts: string;
  stack: number[];
  problem?: string;
  whole: number[];
  of?: string;
  set?: number;
}

interface ThreadSet {
  title: string;
  threads: number[];
}

interface Group {
  title: string;
  state: string;
  class: "crashed" | "running" | "blocked" | "waiting" | "runtime";
  where: string;
  variants: Variant[];
}

interface Variant {
  threads: Member[];
  stack: number[];
  problem?: string;
}

interface Member {
  number: number;
  name?: string;
  main?: boolean;
  tid?: number;
  id?: number;
  cpu?: number;
  state?: string;
  holds?: string[];
  addresses?: string[];
}

interface LockGraph {
  title: string;
  nodes: LockNode[];
  closing?: number;
  stacks: TitledStack[];
  omitted?: number;
  set?: number;
}

interface LockNode {
  lock?: boolean;
  title: string;
  note: string;
  shared?: boolean;
  set?: number;
  inCycle?: boolean;
  parent: number;
  column: number;
  row: number;
}

interface HeapData {
  summary: string;
  classes: ClassCount[];
  tiles: Tile[];
}

interface ClassCount {
  name: string;
  alias?: string;
  count: number;
  bytes: number;
  size: string;
}

interface Tile extends ClassCount {
  address?: string;
  path?: string[];
  contents?: ClassCount[];
  loaders?: string[];
}
