// SPDX-License-Identifier: BSL-1.0

#include "documents.hpp"

namespace spillway::detail {

// The page is the same for everyone. Names reach it as JSON, and are only ever set as textContent.
std::string_view live_page() noexcept
{
    return R"page(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Spillway pools</title>
<link rel="icon" href="data:,">
<style>
:root {
  color-scheme: light dark;
  --page: #f4f5f7; --card: #fff; --text: #1c2330; --faint: #667085; --rule: #e2e5ea;
  --blue: #1f6fd6; --amber: #b86e00; --red: #cf2f3c; --green: #1a7f4b; --violet: #8646c9;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #11151c; --card: #1a202b; --text: #e6e9ef; --faint: #98a2b3; --rule: #2c3442;
    --blue: #62a5ff; --amber: #f0b04a; --red: #ff7580; --green: #4cc98a; --violet: #c39bf5;
  }
}
body { margin: 0; padding: 0 20px 16px; background: var(--page); color: var(--text);
  font: 13px/1.4 system-ui, sans-serif; font-variant-numeric: tabular-nums; }
header { display: flex; flex-wrap: wrap; align-items: baseline; gap: 2px 12px; }
body > header { position: sticky; top: 0; z-index: 1; padding: 14px 0 6px; background: var(--page); }
#trouble, #health { color: var(--red); font-weight: 600; }
#trouble button { max-width: 80vw; margin-right: 10px; padding: 0; border: 0; background: none;
  color: inherit; font: inherit; text-decoration: underline; cursor: pointer; white-space: nowrap;
  overflow: hidden; text-overflow: ellipsis; vertical-align: bottom; }
#span { margin-left: auto; font: inherit; }
h1 { margin: 0; font-size: 18px; }
h2 { margin: 0; font-size: 15px; white-space: pre-wrap; overflow-wrap: anywhere; }
section { margin-bottom: 12px; padding: 12px 16px; border: 1px solid var(--rule); border-radius: 8px;
  background: var(--card); scroll-margin-top: 130px; }
.state { padding: 0 8px; border: 1px solid; border-radius: 10px; }
.limits, .totals, #status, time { color: var(--faint); }
.stale #status { color: var(--red); }
.stale main { opacity: .5; }
.totals { margin-left: auto; }
.marks { max-height: 5.6em; margin: 8px 0 0; padding: 0; list-style: none; overflow-y: auto;
  font-size: 12px; overflow-wrap: anywhere; }
.marks:empty { display: none; }
time { margin-right: 8px; }
.charts { display: grid; grid-template-columns: repeat(auto-fit, minmax(270px, 1fr));
  align-items: end; gap: 12px 24px; margin-top: 8px; }
figure { margin: 0; min-width: 0; }
figcaption { display: flex; flex-wrap: wrap; gap: 0 6px; white-space: nowrap; font-size: 12px; }
figcaption b { margin-right: auto; }
canvas { display: block; width: 100%; height: 104px; }
.shares { display: flex; flex-wrap: wrap; align-items: start; gap: 0 40px; overflow-x: auto; }
table { margin-top: 10px; border-collapse: collapse; font-size: 12px; }
th, td { padding: 1px 0 1px 16px; text-align: right; white-space: pre; }
th { border-bottom: 1px solid var(--rule); }
tr > :first-child { max-width: 260px; padding-left: 0; overflow: hidden; text-overflow: ellipsis;
  text-align: left; }
.stuck { color: var(--red); font-weight: 600; }
@media (max-width: 480px) {
  body { padding-inline: 8px; }
  section { display: flex; flex-direction: column; padding-inline: 10px; }
  .charts { order: 1; } /* they fill the screen, and the names say more */
  table { font-size: 11px; }
  th, td { padding-left: 6px; }
  th { font-weight: normal; white-space: normal; }
  tr > :first-child { max-width: 72px; }
}
</style>
<header>
  <h1>Spillway pools</h1><span id="status" role="status">Connecting</span>
  <span id="trouble" role="status"></span><span id="health" role="status"></span>
  <select id="span" aria-label="Time shown">
    <option value="1">1 min<option value="5" selected>5 min<option value="15">15 min
    <option value="60">60 min
  </select>
</header>
<noscript>This page needs JavaScript. The same figures are at <a href="stats">stats</a>.</noscript>
<main></main>
<template><section>
  <header><h2></h2><span class="state"></span><span class="limits"></span>
    <span class="totals"></span></header>
  <div class="charts"></div>
  <ol class="marks"></ol>
  <div class="shares"></div>
</section></template>
<script>
'use strict';
const periodMs = 1000, patienceMs = 5000, keptMs = 3600e3, mostHistories = 32, mostNamed = 3;
const latelyMs = 10e3, mostLabels = 8;
const cards = new Map();
const byId = id => document.getElementById(id);

// Of the last reply. Times are on the server's clock, which is carried on while contact is lost.
let server = null;
const serverNow = () => server.now + performance.now() - server.heardAt;

const amount = n => n >= 1e6 ? +(n / 1e6).toPrecision(3) + 'M'
  : n >= 1e3 ? +(n / 1e3).toPrecision(3) + 'k' : String(+n.toPrecision(n < 10 ? 2 : 3));
const time = s => s === 0 ? '0' : s >= 1 ? amount(s) + ' s'
  : s >= 1e-3 ? amount(s * 1e3) + ' ms' : amount(s * 1e6) + ' \u00b5s';
const dotted = parts => parts.filter(Boolean).join(' \u00b7 ');
const labelOf = task => task.label || '(no label)';
const isStuck = task => task.age_seconds >= server.stuckSeconds;

// Each line is a field of a sample, and a colour. `bound` is drawn dashed. It may be far above
// what a self-sizing pool uses, so the axis makes room for it only in samples that pass `fitsBound`.
const charts = [
  {title: 'Threads', format: amount, least: 2, bound: 'max_threads',
   fitsBound: sample => sample.limit === sample.max_threads,
   lines: {threads: 'faint', limit: 'amber', active: 'blue'}},
  {title: 'Queue', format: amount, least: 2, bound: 'capacity',
   fitsBound: sample => sample.max_wait === null,
   lines: {queued: 'blue', waiting: 'amber'}},
  {title: 'Wait', format: time, least: 1e-3, bound: 'max_wait', fitsBound: () => true,
   lines: {mean: 'blue', p99: 'amber'},
   relation: (field, sample) => field !== 'p99' ? '' : sample.isPastBounds ? '> ' : '\u2264 '},
  {title: 'Tasks/s', format: amount, least: 2,
   lines: {overran: 'amber', spilled: 'blue', 'on callers': 'faint', 'I/O': 'violet',
           refused: 'red', ran: 'green'},
   rare: ['overran', 'spilled', 'on callers', 'I/O']},
];

// Work is lost or stands still under these. The other alerts are warnings.
const graveAlerts = ['stuck_task', 'starved', 'refusals'];
const markColours = {raised: 'red', cleared: 'green', settings: 'blue', state: 'faint'};

const labelCounters = ['worker_seconds', 'started', 'failed', 'interrupted', 'refused'];

// A task's time is counted when it ends. Without its age, a stuck one would seem to take no thread,
// and then many.
const labelsOf = pool => pool.by_label.map(part => ({...part, worker_seconds:
  pool.oldest_tasks.filter(task => task.label === part.name)
    .reduce((sum, task) => sum + task.age_seconds, part.worker_seconds)}));

// What each label's counters have gained a second, the most worker time first. A pool forgets no
// label, so one that was not there before had nothing.
function labelRates(pool, before, seconds) {
  const withCounters = (name, read) =>
    ({name, ...Object.fromEntries(labelCounters.map(field => [field, read(field)]))});
  const earlier = new Map(before && labelsOf(before).map(part => [part.name, part]));
  const rates = labelsOf(pool).map(part => withCounters(part.name, field =>
    Math.max(0, part[field] - (earlier.get(part.name)?.[field] ?? 0)) / seconds))
    .sort((a, b) => b.worker_seconds - a.worker_seconds || b.refused - a.refused);
  if (rates.length <= mostLabels) return rates;
  const rest = rates.splice(mostLabels - 1);
  return [...rates, withCounters(`and ${rest.length} more`,
                                 field => rest.reduce((sum, part) => sum + part[field], 0))];
}

// Each column reads a part of a pool, and `more`, which gives what a counter has gained lately.
// NaN is a value that cannot be known.
const shareColumns = {
  queued: [amount, part => part.queued],
  'mean wait': [time, (part, more) =>
    more(each => each.queue_wait.sum_seconds) / more(each => each.queue_wait.count)],
  'refused/s': [amount, (part, more, seconds) => more(each => each.refused) / seconds],
  refused: [amount, part => part.refused],
};
const rateColumn = field => [amount, part => part[field]];
const tables = [
  // Younger tasks would be gone before they could be read.
  {title: 'Running', nameOf: labelOf, classOf: task => isStuck(task) ? 'stuck' : '',
   parts: pool => pool.oldest_tasks.filter(task => task.age_seconds >= 1 || isStuck(task)),
   columns: {for: [time, task => task.age_seconds],
             thread: [String, task => task.thread + (task.on_caller ? ' (caller)' : '')],
             tenant: [String, task => task.tenant || NaN]}},
  {title: 'Label', parts: labelRates,
   columns: {'busy threads': [n => n.toFixed(2), part => part.worker_seconds],
             'started/s': rateColumn('started'), 'failed/s': rateColumn('failed'),
             'stopped/s': rateColumn('interrupted'), 'refused/s': rateColumn('refused')}},
  {title: 'Priority', nameOf: part => part.priority, parts: pool => [...pool.by_priority].reverse(),
   columns: shareColumns},
  {title: 'Busiest tenants', parts: pool => pool.busiest_tenants,
   columns: {running: [amount, part => part.running], ...shareColumns,
             'worker time': [time, part => part.worker_seconds]}},
];

// A value that cannot be known is null, and leaves a gap in its line.
function readSample(row, {sample_columns: columns, bucket_bounds_seconds: bounds}) {
  const sample = Object.fromEntries(columns.map((name, i) => [name, row[i]]));
  const bucket = sample.p99_bucket;
  return Object.assign(sample, {
    at: sample.end_ms, mean: sample.mean_wait, 'on callers': sample.caller_ran,
    'I/O': sample.io_handlers,
    p99: bucket === null ? null : bounds[Math.min(bucket, bounds.length - 1)],
    isPastBounds: bucket === bounds.length});
}

// The alerts are the server's: the page has no thresholds of its own. Trouble has a rank above 0.
function verdictOn(pool, unhealthy) {
  const alerts = (pool.alerts ?? []).map(alert => alert.kind);
  const grave = graveAlerts.filter(kind => alerts.includes(kind));
  const state = pool.stopped ? ['stopped'] : pool.closed ? ['closed']
    : unhealthy.has(pool.name) ? ['unhealthy'] : [];
  const words = [...new Set([...state, ...pool.paused ? ['paused'] : [], ...grave, ...alerts])];
  const text = words.join(', ');
  // The alert outlasts its task, and the oldest is then an innocent one.
  const stuck = pool.oldest_tasks.find(isStuck);
  const headline = words.map(
    word => word === 'stuck_task' && stuck ? `${word} (${labelOf(stuck)})` : word).join(', ');
  if (grave.length > 0 || unhealthy.has(pool.name)) return {text, headline, colour: 'red', rank: 2};
  if (text) return {text, headline, colour: 'amber', rank: 1};
  return pool.alerts ? {text: 'ok', colour: 'green', rank: 0}
    : {text: 'not checked yet', colour: 'faint', rank: 0};
}

function limitsOf(pool) {
  const threads = pool.core_threads === pool.max_threads
    ? pool.max_threads : `${pool.core_threads} to ${pool.max_threads}`;
  const limit = pool.thread_limit < pool.max_threads ? `, limit now ${pool.thread_limit}` : '';
  const reserved = pool.reserved_threads > 0 ? `, ${pool.reserved_threads} reserved` : '';
  const queue = pool.capacity === null ? 'unbounded queue'
    : pool.max_wait_seconds !== null
      ? `queue of ${time(pool.max_wait_seconds)}, now ${pool.capacity} tasks`
    : pool.capacity === 0 ? 'no queue' : `queue of ${pool.capacity}`;
  const policy = pool.when_full && `when full: ${pool.when_full}` +
    (pool.wait_limit_seconds === null ? '' : ' ' + time(pool.wait_limit_seconds));
  const expiry = pool.max_queue_time_seconds !== null &&
    `tasks expire after ${time(pool.max_queue_time_seconds)}`;
  return dotted([`${threads} thread${threads === 1 ? '' : 's'}${reserved}${limit}`, queue, policy,
                 expiry]);
}

function totalsOf(pool) {
  const ifAny = (count, what) => count > 0 && `${amount(count)} ${what}`;
  return dotted([`${amount(pool.completed)} completed`, `${amount(pool.failed)} failed`,
                 `${amount(pool.refused)} refused`, ifAny(pool.interrupted, 'stopped'),
                 ifAny(pool.overran, 'overran'), ifAny(pool.spilled, 'spilled'),
                 ifAny(pool.caller_ran, 'on callers'), ifAny(pool.io_handlers, 'I/O handlers'),
                 ifAny(pool.io_handlers_failed, 'failed in I/O')]);
}

function append(parent, tag, text = '') {
  return parent.appendChild(Object.assign(document.createElement(tag), {textContent: text}));
}

function appendTable(parent, kind, pool, before, seconds) {
  const {title, parts, columns, nameOf = part => part.name, classOf} = kind;
  const rows = parts(pool, before, seconds);
  if (rows.length === 0) return;
  const table = append(parent, 'table');
  const head = append(table, 'tr');
  for (const heading of [title, ...Object.keys(columns)])
    append(head, 'th', heading.replace('/', '\u200b/')); // a phone may break it there
  for (const part of rows) {
    const more = read => {
      const earlier = before && parts(before).find(each => nameOf(each) === nameOf(part));
      return earlier && read(part) >= read(earlier) ? read(part) - read(earlier) : NaN;
    };
    const row = Object.assign(append(table, 'tr'), {className: classOf?.(part) ?? ''});
    append(row, 'td', nameOf(part)).title = nameOf(part);
    for (const [format, read] of Object.values(columns)) {
      const value = read(part, more, seconds);
      append(row, 'td', typeof value === 'string' || Number.isFinite(value) ? format(value) : '-');
    }
  }
}

function makeCard(name) {
  const element = document.querySelector('template').content.firstChild.cloneNode(true);
  element.querySelector('h2').textContent = name;
  const plots = charts.map(chart => {
    const figure = append(element.querySelector('.charts'), 'figure');
    const caption = append(figure, 'figcaption');
    append(caption, 'b', chart.title);
    const legend = Object.entries(chart.lines).map(([field, colour]) => {
      const label = append(caption, 'span');
      label.style.color = `var(--${colour})`;
      return {field, label};
    });
    return {chart, legend, canvas: append(figure, 'canvas')};
  });
  document.querySelector('main').append(element);
  watcher.observe(element);
  return {element, plots, samples: [], marks: [], recent: [], since: 0};
}

// The next round number whose half is round too.
function axisTop(value) {
  const unit = 10 ** Math.floor(Math.log10(value));
  return [1, 2, 4, 6, 8, 10].find(step => step * unit >= value) * unit;
}

// Not across a restart, or a time of which the page has no samples.
const follows = (last, sample) =>
  last && sample.length_ms > 0 && sample.at - sample.length_ms <= last.at;

function plot({chart, canvas, legend}, samples, marks, now, spanMs) {
  const width = canvas.clientWidth, height = canvas.clientHeight;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext('2d');
  pen.scale(devicePixelRatio, devicePixelRatio);
  const theme = getComputedStyle(document.body);
  const colour = name => theme.getPropertyValue('--' + name);

  const fitted = sample => [...Object.keys(chart.lines).map(field => sample[field] ?? 0),
                            chart.fitsBound?.(sample) ? sample[chart.bound] ?? 0 : 0];
  const top = axisTop(Math.max(chart.least, ...samples.flatMap(fitted)));
  const left = 46, right = width - 2, floor = height - 16, ceiling = 10;
  const x = at => right - (now - at) / spanMs * (right - left);
  const y = value => floor - value / top * (floor - ceiling);

  pen.font = '10px system-ui, sans-serif';
  pen.textAlign = 'right';
  for (const value of [0, top / 2, top]) {
    pen.fillStyle = colour('rule');
    pen.fillRect(left, Math.round(y(value)), right - left, 1);
    pen.fillStyle = colour('faint');
    pen.fillText(chart.format(value), left - 6, y(value) + 4);
  }
  pen.fillText('now', right, height - 2);
  pen.textAlign = 'left';
  pen.fillText(`${spanMs / 60e3} min ago`, left, height - 2);

  pen.rect(left, ceiling - 2, width, height);
  pen.clip();
  // As one path, so that stretches which overlap in a pixel are no darker.
  pen.beginPath();
  for (const {at, length_ms, alerts} of samples)
    if (alerts > 0) pen.rect(x(at - length_ms), ceiling, x(at) - x(at - length_ms), floor - ceiling);
  Object.assign(pen, {fillStyle: colour('red'), globalAlpha: 0.14}).fill();
  pen.globalAlpha = 1;
  for (const {at_ms, type} of marks) {
    pen.fillStyle = colour(markColours[type]);
    const isAlert = type === 'raised' || type === 'cleared';
    pen.fillRect(Math.round(x(at_ms)), ceiling - 2, 1, isAlert ? 6 : floor - ceiling + 2);
  }

  const line = (field, name, thickness, dashes) => {
    pen.beginPath();
    samples.forEach((sample, i) => {
      if (sample[field] === null) return;
      const last = samples[i - 1];
      if (!follows(last, sample) || last[field] === null)
        pen.moveTo(x(sample.at) - 1, y(sample[field]));
      pen.lineTo(x(sample.at), y(sample[field]));
    });
    Object.assign(pen, {strokeStyle: colour(name), lineWidth: thickness, lineJoin: 'round'});
    pen.setLineDash(dashes);
    pen.stroke();
  };
  if (chart.bound) line(chart.bound, 'faint', 1, [3, 3]);
  for (const {field, label} of legend) if (!label.hidden) line(field, chart.lines[field], 1.75, []);
}

function draw(card) {
  if (!card.isVisible) return;
  const now = serverNow(), spanMs = byId('span').value * 60e3;
  const samples = card.samples.filter(sample => now - sample.at <= spanMs);
  const latest = server.isLost || card.since === 0 ? undefined : card.samples.at(-1);
  for (const each of card.plots) {
    const {chart, legend} = each;
    for (const {field, label} of legend) {
      const value = latest?.[field] ?? null;
      label.hidden = chart.rare?.includes(field) && !samples.some(sample => sample[field] > 0);
      label.textContent = `${field} ` +
        (value === null ? '-' : (chart.relation?.(field, latest) ?? '') + chart.format(value));
    }
    plot(each, samples, card.marks, now, spanMs);
  }
}

// Only what is on the screen is fetched and plotted, so that a thousand pools cost little more
// than ten.
const watcher = new IntersectionObserver(entries => {
  for (const entry of entries) {
    const card = cards.get(entry.target.querySelector('h2').textContent);
    if (card) draw(Object.assign(card, {isVisible: entry.isIntersecting}));
    if (card?.isVisible && card.since === 0) pollSoon();
  }
});

// Left alone while it is the same, so that it can be scrolled and copied from.
function setMarks(card, marks) {
  if (marks.length === card.marks.length && marks.every((mark, i) => mark === card.marks[i])) return;
  card.marks = marks;
  const list = card.element.querySelector('.marks');
  list.replaceChildren();
  for (const {at_ms, type, text} of [...marks].reverse()) {
    const item = append(list, 'li');
    append(item, 'time', new Date(at_ms).toLocaleTimeString());
    append(item, 'span', text).style.color = `var(--${markColours[type]})`;
  }
}

function addHistory(card, pool, reply) {
  const samples = (pool.samples ?? []).map(row => readSample(row, reply));
  // What a process that is gone has said stays, unless its clock was ahead of the new one's.
  const until = card.since === 0 && samples.length > 0 ? samples[0].at : Infinity;
  const isKept = at => at < until && reply.now_ms - at <= keptMs;
  const marks = card.marks.filter(mark => isKept(mark.at_ms));
  if (samples.length > 0) {
    if (card.since === 0 && card.samples.length > 0)
      marks.push({at_ms: until, type: 'state', text: 'restarted'});
    card.since = samples.at(-1).at;
  }
  card.samples = [...card.samples.filter(sample => isKept(sample.at)), ...samples];
  setMarks(card, [...marks, ...pool.marks ?? []]);
}

function setVerdict(card, verdict) {
  card.verdict = verdict;
  const badge = card.element.querySelector('.state');
  badge.textContent = verdict.text;
  badge.style.color = `var(--${verdict.colour})`;
}

// Rates are over several replies, so that a slow task does not make its label come and go.
function showTables(card, pool, now) {
  while (now - card.recent[1]?.at >= latelyMs) card.recent.shift();
  const [first] = card.recent;
  const shares = card.element.querySelector('.shares');
  const scrollLeft = card.isVisible ? shares.scrollLeft : 0; // reading it lays the page out
  shares.replaceChildren();
  for (const kind of tables) appendTable(shares, kind, pool, first?.pool, (now - first?.at) / 1000);
  if (scrollLeft > 0) shares.scrollLeft = scrollLeft;
  card.recent.push({pool, at: now});
}

function update(card, pool, reply, unhealthy) {
  const isSamePool = card.run === reply.run && card.pool.id === pool.id;
  // Another pool has other counters, and the history in this reply was not asked of it.
  if (isSamePool) addHistory(card, pool, reply);
  else Object.assign(card, {since: 0, recent: []});
  showTables(card, pool, reply.now_ms);
  Object.assign(card, {pool, run: reply.run});

  setVerdict(card, verdictOn(pool, unhealthy));
  card.element.querySelector('.limits').textContent = limitsOf(pool);
  card.element.querySelector('.totals').textContent = totalsOf(pool);
}

// Only when it changes, as a screen reader would say it again.
function say(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

// Names the worst pools where they are seen without scrolling, and from another tab.
function showHeadline(otherwise) {
  const troubled = [...cards.values()].filter(card => card.verdict.rank > 0)
    .sort((a, b) => b.verdict.rank - a.verdict.rank);
  const named = troubled.slice(0, mostNamed);
  const texts = named.map(card => `${card.pool.name}: ${card.verdict.headline}`);
  const rest = troubled.length > mostNamed ? `and ${troubled.length - mostNamed} more` : '';
  document.title = dotted([...texts, rest, texts.length === 0 && otherwise, 'Spillway pools']);

  const line = byId('trouble');
  if (line.textContent === texts.join('') + rest) return;
  line.replaceChildren();
  named.forEach(({pool}, i) => append(line, 'button', texts[i]).onclick =
    () => cards.get(pool.name)?.element.scrollIntoView());
  line.append(rest);
}

function show(reply, health) {
  server = {now: reply.now_ms, heardAt: performance.now(), isLost: false,
            stuckSeconds: reply.stuck_task_seconds};
  const gone = new Map(cards);
  for (const pool of reply.pools) {
    if (!gone.delete(pool.name)) cards.set(pool.name, makeCard(pool.name));
    update(cards.get(pool.name), pool, reply, health.unhealthy);
  }
  for (const [name, card] of gone) {
    watcher.unobserve(card.element);
    card.element.remove();
    cards.delete(name);
  }
  document.body.className = '';
  say('status', `${cards.size} pool${cards.size === 1 ? '' : 's'} at ${location.host}`);
  say('health', health.problem);
  showHeadline(health.problem);
}

function showLoss(error) {
  if (server) server.isLost = true;
  for (const card of cards.values()) setVerdict(card, {text: 'unknown', colour: 'faint', rank: 0});
  document.body.className = 'stale';
  say('status', `No contact (${error.message}). Trying again.`);
  say('health', '');
  showHeadline('No contact');
}

// Built from the origin, because fetch refuses an address that has a password in it.
const get = path => fetch(new URL(path, location.origin + location.pathname),
                          {signal: AbortSignal.timeout(patienceMs)});

async function getStatistics() {
  const wanted = [...cards.values()].filter(card => card.isVisible).slice(0, mostHistories);
  const reply = await get('stats?history=' + wanted.map(card => `${card.pool.id}:${card.since}`));
  if (!reply.ok) throw new Error('HTTP status ' + reply.status);
  return reply.json();
}

// It is what a balancer sees. A proxy may not pass it on, and a server may answer it itself.
async function getHealth() {
  const reply = await get('health').catch(() => null);
  const body = await reply?.json().catch(() => null);
  return reply?.status === 503
    ? {problem: 'The health check answers 503', unhealthy: new Set(body?.unhealthy_pools)}
    : {problem: '', unhealthy: new Set()};
}

let timer = null; // null while a poll is under way

function pollSoon() {
  if (timer === null) return;
  clearTimeout(timer);
  timer = setTimeout(poll, 50);
}

async function poll() {
  timer = null;
  try {
    show(...await Promise.all([getStatistics(), getHealth()]));
  } catch (error) {
    showLoss(error);
  }
  timer = setTimeout(poll, periodMs);
  cards.forEach(draw);
}

addEventListener('resize', () => cards.forEach(draw));
byId('span').onchange = () => cards.forEach(draw);
document.addEventListener('visibilitychange', pollSoon); // a hidden tab's timers are slowed
poll();
</script>
</html>
)page";
}

} // namespace spillway::detail
