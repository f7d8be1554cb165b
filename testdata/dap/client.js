// Drives `corewalk dap` with Microsoft's client. Usage: node client.js COREWALK PART FACTS_AS_JSON
'use strict';
const assert = require('node:assert/strict');
const { DebugClient } = require('@vscode/debugadapter-testsupport');

const [corewalk, part, json] = process.argv.slice(2);
const facts = JSON.parse(json);
const line = facts.lines;
const client = new DebugClient(corewalk, 'dap', 'corewalk');
client.defaultTimeout = 120000;

const output = {};
client.on('output', ({ body }) => { output[body.category] = (output[body.category] || '') + body.output; });

// open starts a session, and returns once the adapter wants its breakpoints.
async function open(request, args) {
  await client.initializeRequest();
  await Promise.all([client.waitForEvent('initialized'), client.send(request, args)]);
}

// until sends a request, and returns the body of the event that follows.
async function until(event, request, args) {
  const [{ body }] = await Promise.all([client.waitForEvent(event), client.send(request, args)]);
  return body;
}

const stack = async threadId => (await client.stackTraceRequest({ threadId })).body.stackFrames;
const evaluate = async (frame, expression) => (await client.evaluateRequest({ frameId: frame.id, expression })).body;

async function stopAt(marker, reason, request, args) {
  const stop = await until('stopped', request, args);
  const [top] = await stack(stop.threadId);
  assert.deepEqual([stop.reason, top.source.path, top.line], [reason, facts.source, line[marker]], `at @${marker}`);
  return { ...stop, top };
}

async function expand({ variablesReference }, paging) {
  const { body } = await client.variablesRequest({ variablesReference, ...paging });
  return Object.fromEntries(body.variables.map(variable => [variable.name, variable]));
}

const locals = async frame => expand((await client.scopesRequest({ frameId: frame.id })).body.scopes[0]);
const values = variables => Object.fromEntries(Object.values(variables).map(({ name, value }) => [name, value]));
const breakAt = async (...breakpoints) =>
  (await client.setBreakpointsRequest({ source: { path: facts.source }, breakpoints })).body.breakpoints;
const launch = (mode, more) =>
  open('launch', { program: 'debuggee.exe', cwd: facts.dir, args: [mode], runtimeExecutable: facts.mono, ...more });

async function browseOrder(threadId, marker) {
  const frames = await stack(threadId);
  const checkout = frames.find(frame => frame.name.includes('checkout'));
  assert.deepEqual([checkout.source.path, checkout.line], [facts.source, line[marker]]);
  assert.ok(frames.some(frame => frame.name.includes('libc.so')), 'native frames are there too');

  const variables = await locals(checkout);
  assert.deepEqual([variables.count.value, variables.total.value], ['3', '-750']);
  const order = await expand(variables.order);
  assert.equal(order.name.value, '"A-17"');
  assert.equal((await expand(order.next)).next.value, 'null');
  assert.equal(order.prices.indexedVariables, 2500);
  assert.deepEqual(values(await expand(order.prices, { filter: 'indexed', start: 2498, count: 9 })), { '[2498]': '7494', '[2499]': '7497' });
  assert.equal((await evaluate(checkout, 'order.next.name == "B-4" && order.prices[count] + total == -741')).result, 'true');

  await assert.rejects(client.nextRequest({ threadId }), /read-only/);
  assert.equal((await breakAt({ line: line[marker] }))[0].verified, false);
}

const threadNamed = async name => (await client.threadsRequest()).body.threads.find(thread => thread.name === name);

const parts = {
  async breakpoints() {
    await launch('loop');
    const [moved, wrong] = await breakAt({ line: line.comment }, { line: line.sum, condition: 'b ==' });
    assert.deepEqual([moved.verified, moved.line, wrong.verified], [true, line.for, false]);
    const added = await client.setFunctionBreakpointsRequest({ breakpoints: [{ name: 'Shop.Add', condition: 'b > 0', hitCondition: '>= 2' }] });
    const { threadId, hitBreakpointIds } = await stopAt('for', 'breakpoint', 'configurationDone');
    assert.deepEqual(hitBreakpointIds, [moved.id]);
    assert.equal((await threadNamed('main')).id, threadId);

    await stopAt('call', 'step', 'next', { threadId });
    await stopAt('add', 'step', 'stepIn', { threadId });
    const stale = (await stopAt('call', 'step', 'stepOut', { threadId })).top;
    const hit = await stopAt('add', 'breakpoint', 'continue', { threadId });
    assert.deepEqual(hit.hitBreakpointIds, [added.body.breakpoints[0].id]);
    assert.deepEqual(values(await locals(hit.top)), { a: '1', b: '2', sum: '0' });
    assert.equal((await evaluate((await stack(threadId))[1], 'total + i')).result, '3');
    await assert.rejects(client.scopesRequest({ frameId: stale.id }), /has run since/);

    await client.setFunctionBreakpointsRequest({ breakpoints: [] });
    assert.equal((await until('exited', 'continue', { threadId })).exitCode, 3);
    assert.equal(output.stdout, 'total 10\n');
  },

  async values() {
    await launch('values', { stopOnEntry: true });
    await breakAt({ line: line.values });
    const { threadId } = await stopAt('main', 'entry', 'configurationDone');
    const { top } = await stopAt('values', 'breakpoint', 'continue', { threadId });
    const variables = await locals(top);
    const where = await expand((await expand(variables.order)).Where);
    assert.deepEqual(values(where), { X: '1', Y: '-2' });
    assert.equal((await evaluate(top, where.Y.evaluateName)).result, '-2');
    assert.deepEqual(values(await expand(variables.many, { filter: 'indexed', start: 99999, count: 100 })), { '[99999]': '9' });
    const rest = await expand((await expand(variables.many))['…']); // for a client that does not page
    assert.equal(rest['[1000]'].value, '0');
  },

  async pending() {
    await launch('plugin');
    const { body } = await client.setFunctionBreakpointsRequest({ breakpoints: [{ name: 'Plugin.Twice' }] });
    assert.equal(body.breakpoints[0].verified, false);
    const { breakpoint } = await until('breakpoint', 'configurationDone');
    assert.deepEqual([breakpoint.id, breakpoint.verified, breakpoint.line], [body.breakpoints[0].id, true, line.twice]);
  },

  async exceptions() {
    await launch('exceptions');
    await client.setExceptionBreakpointsRequest({ filters: ['unhandled'] });
    const { threadId } = await stopAt('throw', 'exception', 'configurationDone');
    assert.deepEqual((await client.exceptionInfoRequest({ threadId })).body,
      { exceptionId: 'System.InvalidOperationException', description: 'fatal', breakMode: 'unhandled' });
  },

  async environment() {
    await launch('echo', { env: { GREETING: 'grüß dich' } });
    await until('terminated', 'configurationDone');
    assert.match(output.stdout, /^heard gr.+ dich\n$/);
  },

  async attach() {
    await open('attach', { address: '127.0.0.1', port: facts.port });
    await client.configurationDoneRequest();
    const { reason, threadId } = await until('stopped', 'pause', { threadId: (await threadNamed('main')).id });
    assert.equal(reason, 'pause');
    await breakAt({ line: line.tick });
    await stopAt('tick', 'breakpoint', 'continue', { threadId });
  },

  async crash() {
    await open('attach', { target: facts.target, cwd: facts.dir });
    const stop = await until('stopped', 'configurationDone');
    assert.deepEqual([stop.reason, stop.threadId], ['exception', (await threadNamed('cashier')).id]);
    assert.equal((await client.exceptionInfoRequest(stop)).body.exceptionId, 'SIGSEGV');
    assert.match(output.console, /SIGSEGV/);
    await browseOrder(stop.threadId, 'fault');
  },

  async mono() {
    await open('attach', { target: facts.target, cwd: facts.dir });
    const frames = await stack((await until('stopped', 'configurationDone')).threadId);
    const main = frames.find(frame => frame.name === 'Acme.Shop.Main(string[])');
    assert.deepEqual([main.source.path, main.line], [facts.source, line.echo]);
    assert.ok(frames.some(frame => frame.name.includes('libc.so')), 'native frames are there too');
    assert.deepEqual(values(await expand((await locals(main)).args)), { '[0]': '"echo"' });
    assert.equal((await evaluate(main, 'args[0] == "echo" && args.Length == 1')).result, 'true');
  },

  // A pack leaves the heap out.
  async pack() {
    await open('attach', { target: facts.target, cwd: facts.dir });
    const { threadId } = await until('stopped', 'configurationDone');
    const checkout = (await stack(threadId)).find(frame => frame.source);
    assert.deepEqual([checkout.source.path, checkout.line], [facts.source, line.fault]);
    assert.equal((await locals(checkout)).total.value, '-750');
  },

  async idle() {
    await open('attach', { target: facts.target, cwd: facts.dir });
    assert.equal((await until('stopped', 'configurationDone')).reason, 'pause');
    await browseOrder((await threadNamed('cashier')).id, 'wait');
  },
};

(async () => {
  await client.start();
  await parts[part]();
  await client.stop();
})().then(() => process.exit(0), error => {
  console.error(error, output);
  process.exit(1);
});
