// The search of threads. It reads words, ids, and lines that were pasted from a thread dump of either runtime.

/** @typedef {{member: Member, variant: Variant, group: Group}} Thread */
/** @typedef {{threads: Thread[], hits: Set<Row>, notes: string[]}} Found */

/** @param {Member} member */
const memberLabel = ({ name, main, id, tid, cpu }) =>
  [name ? `"${name}"` : main && "main thread", id && `#${id}`, tid && `(tid ${tid})`, cpu && `${cpu}% CPU`].filter(Boolean).join(" ");

const threadSearch = (() => {
  // A field of one line can't hold line ends, so this stands for them.
  const lineEnd = "↵";
  /** @type {Thread[]} */
  const all = data.groups.flatMap((group) => group.variants.flatMap((variant) => variant.threads.map((member) => ({ member, variant, group }))));

  /**
   * What one line finds. If that is nothing, a line that is not needed is left out of a search of several.
   * @typedef {{line: string, threads: Thread[], rows?: Row[], needed?: boolean, note?: string}} Term
   */

  /** @type {<Key, Value>(compute: (key: Key) => Value) => (key: Key) => Value} */
  function remembered(compute) {
    const known = new Map();
    return (key) => known.get(key) ?? known.set(key, compute(key)).get(key);
  }

  /** @param {Row[]} rows */
  function threadsAt(rows) {
    const wanted = new Set(rows);
    const variants = new Set(data.groups.flatMap((group) => group.variants).filter(({ stack }) => stack.some((number) => wanted.has(data.rows[number]))));
    return all.filter(({ variant }) => variants.has(variant));
  }

  /** @type {<T>(...choices: T[][]) => T[]} */
  const firstFilled = (...choices) => choices.find((choice) => choice.length > 0) ?? [];
  /** @param {string} text */
  const unpadded = (text) => text.toLowerCase().replace(/^0x0+/, "0x");

  /** @type {(text: string) => string} */
  function withoutTypeArguments(text) {
    const shorter = text.replace(/(?<=[\w>])(?:<[^<>[\]]*>|\[[^<>[\]]*\])/g, "");
    return shorter === text ? text : withoutTypeArguments(shorter);
  }

  /**
   * methodKey makes one spelling of a method's many: Mono's dumps have Box`1/Lid<T_REF>.Open<U_REF>, its exceptions Box`1+Lid[T].Open[U].
   * @param {string} name
   */
  const methodKey = (name) => withoutTypeArguments(name).replace(/[/+:]/g, ".").replace(/^System\.(String|Object)\./, (_, type) => `${type.toLowerCase()}.`);
  const keyOfRow = remembered((/** @type {Row} */ row) => methodKey(row.method ?? row.name));
  const textOfRow = remembered((/** @type {Row} */ row) => [row.name, row.place, row.remarks, row.details, row.method].filter(Boolean).join(" ").toLowerCase());
  /** @param {string} call */
  const parameterCount = (call) => /\(([^()]*)\)[^()]*$/.exec(withoutTypeArguments(call.replace(/\[,*\]/g, "")))?.[1].split(",").filter(Boolean).length;

  /**
   * frameTerm reads such as "at java.base/java.lang.Thread.run(Thread.java:840)" or "at Shop.Pay (int) [0x00012] in /src/Shop.cs:7".
   * @param {string} line
   * @returns {Term | undefined}
   */
  function frameTerm(line) {
    const bare = line.replace(/^at\s+/, "").replace(/\s*<-- at fault$/, "");
    const copied = data.rows.filter((row) => bare !== row.name && bare.startsWith(row.name) && bare === frameText(row));
    if (copied.length > 0) { // threads at one place differ in how their code was compiled
      const rows = data.rows.filter((row) => row.name === copied[0].name && row.place === copied[0].place);
      return { line, rows, threads: threadsAt(rows), needed: true };
    }
    if (/^at <(unknown|0x)/.test(line)) return { line, threads: all };
    const [, wrapper, name, space, inside, rest] = /^(\(wrapper [\w-]+\) )?([^\s(](?:[^\s(]|(?<=,) )*)( ?)\(([^()]*)\)(.*)$/.exec(bare) ?? [];
    if (!name) return undefined;
    const isJava = !space || /^(.*\/)?(\S+\.(java|kt|scala|groovy|clj)(:\d+)?|native method)$/i.test(inside);
    // Before a Java class may stand its loader and module, each with a slash.
    const names = name.split("/").map((_, i, parts) => methodKey(parts.slice(i).join("/"))).slice(0, isJava ? undefined : 1);
    const inMethod = firstFilled(...names.map((key) => data.rows.filter((row) => keyOfRow(row) === key)));
    if (inMethod.length === 0) return bare === line && !/:\d+$/.test(inside) ? undefined : { line, threads: [], needed: !wrapper };

    const sourceLine = (isJava ? /:([1-9]\d*)$/.exec(inside) : / in .*:(?:line )?([1-9]\d*)\s*$/.exec(rest))?.[1];
    const isNative = Boolean(wrapper) || /native method$/i.test(inside);
    const overloads = isJava ? inMethod : firstFilled(inMethod.filter((row) => parameterCount(row.name) === parameterCount(`(${inside})`)), inMethod);
    const alike = firstFilled(overloads.filter((row) => isNative === /^(native|dynamic) method$| wrapper$/.test(row.place ?? "")), overloads);
    const here = alike.filter((row) => !sourceLine || (/:(\d+)$/.exec(row.place ?? "")?.[1] ?? sourceLine) === sourceLine);
    const rows = firstFilled(here, alike);
    return { line, rows, threads: threadsAt(rows), needed: true, note: here.length > 0 ? "" : `No thread is at line ${sourceLine} of ${name}, so any line of it counts.` };
  }

  /** @type {Record<string, RegExp>} */
  const conditions = {
    "waiting for monitor entry": /^BLOCKED/, "in object.wait()": /WAITING \(on object monitor\)/, "waiting on condition": /WAITING(?! \(on object)/,
  };

  /**
   * stateTerm reads a state of jstack's. In lower case, "waiting" and "blocked" are the page's own words.
   * @param {string} line
   * @returns {Term | undefined}
   */
  function stateTerm(line) {
    const [, prefix, name, detail] = /^(.*state\s*[:=]\s*)?(NEW|RUNNABLE|BLOCKED|WAITING|TIMED_WAITING|TERMINATED)(?:\s*(\([a-z ]+\)))?$/i.exec(line) ?? [];
    if (Object.hasOwn(conditions, line.toLowerCase())) {
      return { line, threads: all.filter(({ member }) => conditions[line.toLowerCase()].test(member.state ?? "")), needed: true };
    }
    if (!name || !all.some(({ member }) => member.state) || !(prefix || detail || /^[A-Z]+$|_/.test(name) || name === "runnable")) return undefined;
    const threads = all.filter(({ member }) => {
      const [own, ...ownDetail] = (member.state ?? "").split(" ");
      return own === name.toUpperCase() && (!detail || ownDetail.length === 0 || ownDetail.join(" ") === detail.toLowerCase());
    });
    return { line, threads, needed: true };
  }

  /**
   * addressTerm finds the thread that has an address or a tid, or all who hold or wait for a lock.
   * @param {string} line
   * @param {string} address
   * @returns {Term}
   */
  function addressTerm(line, address) {
    const hex = unpadded(address);
    const whole = new RegExp(`${hex}\\b`);
    const rows = data.rows.filter((row) => textOfRow(row).includes(hex) && whole.test(textOfRow(row)));
    const named = all.filter(({ member }) => member.addresses?.includes(hex) || hex === `0x${member.tid?.toString(16)}`);
    return { line, rows, threads: firstFilled(named, threadsAt(rows)) };
  }

  /**
   * idTerm reads an id, an address, or one of jstack's lines about a lock.
   * @param {string} line
   * @returns {Term | undefined}
   */
  function idTerm(line) {
    const [, id, tid] = /^(?:#(\d+)|[nt]id[= ](\d+))$/.exec(line) ?? [];
    if (id || tid) return { line, threads: all.filter(({ member }) => (id ? member.id === Number(id) : member.tid === Number(tid))), needed: true };
    const holder = /^(?:in JNI, )?which is held by (".*")$/.exec(line)?.[1];
    if (holder) return { line, threads: headerThreads(holder) };
    const address = /<(0x[0-9a-f]+)>|(?:\(object|synchronizer|^[nt]id=) ?(0x[0-9a-f]+)/i.exec(line)?.slice(1).find(Boolean);
    if (address) return addressTerm(line, address);
    const plain = /^0x[0-9a-f]+$/i.test(line) && addressTerm(line, line);
    if (plain && plain.threads.length > 0) return plain;
    const lockClass = /\(a ([^\s()]+)(?: for (\S+))?\)$|^- waiting on the Class initialization monitor for (\S+)/.exec(line);
    if (/<no object reference available>$/.test(line)) return { line, threads: all };
    return lockClass ? { ...textTerm(lockClass.slice(1).findLast(Boolean) ?? ""), line } : undefined;
  }

  /**
   * @param {string} line
   * @returns {Term}
   */
  function textTerm(line) {
    const query = line.toLowerCase().replace(/^(at|-) +(?=\S)/, "").replace(/^(?:[\w.@+-]*\/)+(?=\w+\.\w+\.)/, "");
    const holds = matcher(query);
    // Line 3 is not line 31.
    const matches = /\.\w+:\d+$/.test(query) ? (/** @type {string} */ text) => matcher(`${query} `)(`${text.replace(/[),;]/g, " ")} `) : holds;
    const rows = data.rows.filter((row) => matches(textOfRow(row)));
    const [inStack, inGroups] = [new Set(threadsAt(rows)), new Set(data.groups.filter(({ state, where }) => matches(`${state} ${where}`.toLowerCase())))];
    const isNamed = (/** @type {Member} */ member) => [memberLabel(member), ...(member.holds ?? [])].some((text) => holds(text.toLowerCase()));
    return { line, rows, threads: all.filter((thread) => inStack.has(thread) || inGroups.has(thread.group) || isNamed(thread.member)) };
  }

  /**
   * headerThreads reads the first line of a thread in a dump. Its ids tell namesakes apart, and find a thread whose name the system cut short.
   * @param {string} header
   */
  function headerThreads(header) {
    const end = header.lastIndexOf('"');
    const [name, facts] = [header.slice(1, end), header.slice(end + 1)];
    const [id, tid] = [/ #(\d+)/, /(?:nid=|\(tid )(\w+)/].map((pattern) => Number(pattern.exec(facts)?.[1]));
    const address = unpadded(/tid=(0x\w+)/.exec(facts)?.[1] ?? "");
    const named = all.filter(({ member }) => member.name === name);
    const withTID = all.filter(({ member }) => member.tid === tid && (name.startsWith(member.name ?? "") || member.addresses?.includes(address)));
    if (name === "<unnamed thread>") return all.filter(({ member }) => member.id && !member.name);
    return firstFilled(withTID, named.filter(({ member }) => member.id === id), named, facts.trim() ? [] : textTerm(header).threads);
  }

  /**
   * findBlock finds the threads that have all of some lines. A header outweighs the rest, since its thread may have moved on.
   * @param {string[]} lines
   * @param {(line: string) => Term & {set: Set<Thread>}} read
   * @returns {Found}
   */
  function findBlock(lines, read) {
    const header = isHeader(lines[0]) ? headerThreads(lines[0]) : undefined;
    const terms = lines.slice(header ? 1 : 0).map(read);
    const unmatched = terms.filter(({ threads }) => threads.length === 0);
    const counting = terms.some(({ needed }) => needed) ? terms.filter(({ threads, needed }) => needed || threads.length > 0) : terms;
    const withAll = (header ?? all).filter((thread) => counting.every(({ set }) => set.has(thread)));
    const hits = new Set(terms.flatMap(({ rows }) => rows ?? []));
    if (header) return { threads: firstFilled(withAll, header), hits, notes: header.length > 0 || lines.length === 1 ? [] : [`No thread has this heading: ${lines[0]}`] };
    const notes = lines.length === 1 ? [] : unmatched.map((term) => `${counting.includes(term) ? "No thread has" : "Left out, since no thread has it"}: ${term.line}`);
    return { threads: withAll, hits, notes: [...notes, ...terms.flatMap(({ note }) => note || [])] };
  }

  /** @param {string} line */
  const isHeader = (line) => /^".*"/.test(line);
  // Lines that tell nothing of a thread, or that head a dump.
  const filler = /^(Locked ownable synchronizers:|- None$|No compile task|(…|\.\.\.) |Full thread dump|Java stack information|=+$)/;
  // Where a line starts, in text whose line ends were lost on its way. Mono itself writes none after a thread's name.
  const lineStart = /\s+(?=at (?:\(wrapper |<unknown>|\S+ ?\()|- (?:locked|waiting|parking|eliminated) |java\.lang\.Thread\.State:)/;

  /**
   * find returns the threads that a query finds, the rows that it names, and what the reader should know of how it was read.
   * @param {string} query
   * @returns {Found}
   */
  function find(query) {
    const lines = query.split(new RegExp(`[\r\n${lineEnd}]`)).flatMap((line) => line.replace(/\s+/g, " ").split(lineStart)).map((line) => line.trim());
    /** @type {string[][]} */
    const blocks = [];
    for (const line of lines.filter((text) => text && !filler.test(text))) {
      if (blocks.length === 0 || isHeader(line)) blocks.push([]);
      blocks[blocks.length - 1].push(line);
    }
    if (blocks.length === 0) return { threads: all, hits: new Set(), notes: [] };
    if (blocks.length > 1 && !isHeader(blocks[0][0])) blocks.shift(); // the end of the thread before
    const read = remembered((/** @type {string} */ line) => { // the threads of a dump share most of their lines
      const term = stateTerm(line) ?? frameTerm(line) ?? idTerm(line) ?? textTerm(line);
      return { ...term, set: new Set(term.threads) };
    });
    const found = blocks.map((block) => findBlock(block, read));
    return {
      threads: [...new Set(found.flatMap(({ threads }) => threads))],
      hits: new Set(found.flatMap(({ hits }) => [...hits])),
      notes: [...new Set(found.flatMap(({ notes }) => notes))],
    };
  }

  /** @param {string} text */
  const onOneLine = (text) => text.trim().replace(/\s*[\r\n]\s*/g, ` ${lineEnd} `);
  return { find, onOneLine };
})();
