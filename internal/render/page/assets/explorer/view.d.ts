// What the explorer's server sends. The Go types, in packages view and explore, have the comments.

interface PageData {
  explorer?: ExplorerData;
}

interface ExplorerData {
  views: string[];
  keys: string[];
  provisional: boolean;
  copied: boolean;
  isDump: boolean;
}

interface Status {
  heap: "loading" | "indexing" | "loaded" | "lacking";
  step?: string;
  share?: number;
  problem?: string;
}

interface View {
  title: string;
  blocks: Block[];
  early?: boolean;
}

interface Block {
  heading?: string;
  text?: Span[];
  quote?: Span[];
  facts?: Span[][];
  trail?: Span[][];
  table?: ViewTable;
  treemap?: ViewTile[];
  frames?: ViewFrame[];
  form?: ViewForm;
  pager?: ViewPager;
}

interface Span {
  text: string;
  style?: string;
  link?: ViewLink;
}

interface ViewLink {
  name: string;
  args: Record<string, string>;
}

interface ViewTable {
  columns: { title: Span; amount?: boolean; minor?: boolean; sorted?: boolean; reversed?: boolean }[];
  rows: { cells: Span[][]; depth?: number; share?: number }[];
  wide?: boolean;
}

interface ViewTile {
  name: string;
  link?: ViewLink;
  bytes: number;
  size: string;
  contents?: ViewTile[];
}

interface ViewFrame {
  number: number;
  row: Row;
  locals?: ViewTable;
}

interface ViewForm {
  target: ViewLink;
  fields: { key: string; label: string; value: string; example?: string; switch?: boolean }[];
  submit?: string;
}

interface ViewPager {
  text: string;
  previous?: ViewLink;
  next?: ViewLink;
  last?: ViewLink;
  jump: ViewForm;
}
