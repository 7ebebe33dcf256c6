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
  --blue: #1f6fd6; --amber: #b86e00; --red: #cf2f3c; --green: #1a7f4b;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #11151c; --card: #1a202b; --text: #e6e9ef; --faint: #98a2b3; --rule: #2c3442;
    --blue: #62a5ff; --amber: #f0b04a; --red: #ff7580; --green: #4cc98a;
  }
}
body { margin: 0; padding: 16px 20px; background: var(--page); color: var(--text);
  font: 13px/1.4 system-ui, sans-serif; font-variant-numeric: tabular-nums; }
header { display: flex; flex-wrap: wrap; align-items: baseline; gap: 2px 12px; }
h1 { margin: 0; font-size: 18px; }
h2 { margin: 0; font-size: 15px; white-space: pre-wrap; overflow-wrap: anywhere; }
section { margin-top: 12px; padding: 12px 16px; border: 1px solid var(--rule); border-radius: 8px;
  background: var(--card); }
.state { padding: 0 8px; border: 1px solid; border-radius: 10px; }
.limits, #status { color: var(--faint); }
.stale #status { color: var(--red); }
.stale main { opacity: .5; }
.charts { display: grid; grid-template-columns: repeat(auto-fit, minmax(270px, 1fr));
  gap: 12px 24px; margin-top: 8px; }
figure { margin: 0; min-width: 0; }
figcaption { display: flex; gap: 6px; white-space: nowrap; overflow: hidden; font-size: 12px; }
figcaption b { margin-right: auto; }
canvas { display: block; width: 100%; height: 104px; }
.shares { display: flex; flex-wrap: wrap; align-items: start; gap: 0 40px; overflow-x: auto; }
table { margin-top: 10px; border-collapse: collapse; font-size: 12px; }
th, td { padding: 1px 0 1px 16px; text-align: right; white-space: pre; }
th { border-bottom: 1px solid var(--rule); }
tr > :first-child { max-width: 260px; padding-left: 0; overflow: hidden; text-overflow: ellipsis;
  text-align: left; }
</style>
<header><h1>Spillway pools</h1><span id="status" role="status">Connecting</span></header>
<noscript>This page needs JavaScript. The same figures are at <a href="stats">stats</a>.</noscript>
<main></main>
<template><section>
  <header><h2></h2><span class="state"></span><span class="limits"></span></header>
  <div class="charts"></div>
  <div class="shares"></div>
</section></template>
<script>
'use strict';
const periodMs = 1000, spanMs = 60000;
const cards = new Map();

const amount = n => n >= 1e6 ? +(n / 1e6).toPrecision(3) + 'M'
  : n >= 1e3 ? +(n / 1e3).toPrecision(3) + 'k' : String(+n.toPrecision(n < 10 ? 2 : 3));
const time = s => s === 0 ? '0' : s >= 1 ? amount(s) + ' s'
  : s >= 1e-3 ? amount(s * 1e3) + ' ms' : amount(s * 1e6) + ' \u00b5s';
const refusals = pool => pool.rejected + pool.dropped + pool.expired;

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
   lines: {mean: 'blue', p99: 'amber'}},
  {title: 'Tasks/s', format: amount, least: 2,
   lines: {overran: 'amber', refused: 'red', ran: 'green'}},
];

// Each column reads a part of a pool, and `more`, which gives what a counter has gained since the
// last sample. NaN is a value that cannot be known.
const shareColumns = {
  queued: [amount, part => part.queued],
  'mean wait': [time, (part, more) =>
    more(each => each.queue_wait.sum_seconds) / more(each => each.queue_wait.count)],
  'refused/s': [amount, (part, more, seconds) => more(each => each.refused) / seconds],
  refused: [amount, part => part.refused],
};
const tables = [
  {title: 'Priority', key: 'priority', parts: pool => [...pool.by_priority].reverse(),
   columns: shareColumns},
  {title: 'Busiest tenants', key: 'name', parts: pool => pool.busiest_tenants,
   columns: {running: [amount, part => part.running], ...shareColumns,
             'worker time': [time, part => part.worker_seconds]}},
];

// The upper bound of the bucket that holds the quantile.
function quantile(counts, total, bounds, q) {
  let seen = 0;
  const bucket = counts.findIndex(count => (seen += count) >= q * total);
  return bounds[Math.min(bucket, bounds.length - 1)];
}

// A value that cannot be known is null, and leaves a gap in its line.
function makeSample(card, pool, bounds, at) {
  const {threads, active, max_threads, queued, waiting, capacity} = pool;
  const sample = {at, threads, active, max_threads, queued, waiting, capacity,
                  limit: pool.thread_limit, max_wait: pool.max_wait_seconds,
                  ran: null, refused: null, overran: null, mean: null, p99: null};
  const before = card.pool;
  if (!before || pool.submitted < before.submitted) // a new process has new counters
    return sample;
  const seconds = (at - card.at) / 1000;
  sample.ran = (pool.completed + pool.failed - before.completed - before.failed) / seconds;
  sample.refused = (refusals(pool) - refusals(before)) / seconds;
  sample.overran = (pool.overran - before.overran) / seconds;
  const timed = pool.queue_wait.count - before.queue_wait.count;
  if (timed > 0) {
    const counts = pool.queue_wait.buckets.map((n, i) => n - before.queue_wait.buckets[i]);
    sample.mean = (pool.queue_wait.sum_seconds - before.queue_wait.sum_seconds) / timed;
    sample.p99 = quantile(counts, timed, bounds, 0.99);
  }
  return sample;
}

function stateOf(pool, sample) {
  if (pool.stopped) return ['stopped', 'faint'];
  if (pool.closed) return ['closed', 'amber'];
  if (sample.refused > 0) return ['refusing', 'red'];
  if (pool.waiting > 0) return ['full', 'red'];
  if (pool.queued > 0) return ['queueing', 'amber'];
  return ['ok', 'green'];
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
  return [`${threads} thread${threads === 1 ? '' : 's'}${reserved}${limit}`, queue,
          `${amount(pool.completed)} completed`, `${amount(pool.failed)} failed`,
          `${amount(refusals(pool))} refused`, `${amount(pool.overran)} overran`].join(' \u00b7 ');
}

function append(parent, tag, text = '') {
  return parent.appendChild(Object.assign(document.createElement(tag), {textContent: text}));
}

function appendTable(parent, {title, key, parts, columns}, pool, before, seconds) {
  if (parts(pool).length === 0) return;
  const table = append(parent, 'table');
  const head = append(table, 'tr');
  for (const heading of [title, ...Object.keys(columns)]) append(head, 'th', heading);
  for (const part of parts(pool)) {
    const earlier = before && parts(before).find(each => each[key] === part[key]);
    const more = read => earlier && read(part) >= read(earlier) ? read(part) - read(earlier) : NaN;
    const row = append(table, 'tr');
    append(row, 'td', part[key]).title = part[key];
    for (const [format, read] of Object.values(columns)) {
      const value = read(part, more, seconds);
      append(row, 'td', Number.isFinite(value) ? format(value) : '-');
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
  return {element, plots, samples: []};
}

// The next round number whose half is round too.
function axisTop(value) {
  const unit = 10 ** Math.floor(Math.log10(value));
  return [1, 2, 4, 6, 8, 10].find(step => step * unit >= value) * unit;
}

function plot({chart, canvas}, samples) {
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
  const x = at => right - (samples.at(-1).at - at) / spanMs * (right - left);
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
  pen.fillText(`${spanMs / 1000} s ago`, left, height - 2);

  pen.rect(0, ceiling - 2, width, height);
  pen.clip();
  const line = (field, name, thickness, dashes) => {
    pen.beginPath();
    samples.forEach((sample, i) => {
      if (sample[field] === null) return;
      const last = samples[i - 1];
      if (!last || last[field] === null || sample.at - last.at > 5 * periodMs)
        pen.moveTo(x(sample.at) - 1, y(sample[field]));
      pen.lineTo(x(sample.at), y(sample[field]));
    });
    Object.assign(pen, {strokeStyle: colour(name), lineWidth: thickness, lineJoin: 'round'});
    pen.setLineDash(dashes);
    pen.stroke();
  };
  if (chart.bound) line(chart.bound, 'faint', 1, [3, 3]);
  for (const [field, name] of Object.entries(chart.lines)) line(field, name, 1.75, []);
}

function draw(card) {
  if (card.isVisible) card.plots.forEach(each => plot(each, card.samples));
}

// Only what is on the screen is plotted, so that a thousand pools cost little more than ten.
const watcher = new IntersectionObserver(entries => {
  for (const entry of entries) {
    const card = cards.get(entry.target.querySelector('h2').textContent);
    if (card) draw(Object.assign(card, {isVisible: entry.isIntersecting}));
  }
});

function update(card, pool, bounds, at) {
  const sample = makeSample(card, pool, bounds, at);
  const samples = [...card.samples.filter(old => at - old.at <= spanMs), sample];
  const shares = card.element.querySelector('.shares');
  shares.replaceChildren();
  for (const table of tables) appendTable(shares, table, pool, card.pool, (at - card.at) / 1000);
  Object.assign(card, {pool, at, samples});

  const [state, colour] = stateOf(pool, sample);
  const badge = card.element.querySelector('.state');
  badge.textContent = state;
  badge.style.color = `var(--${colour})`;
  card.element.querySelector('.limits').textContent = limitsOf(pool);
  for (const {chart, legend} of card.plots)
    for (const {field, label} of legend)
      label.textContent = `${field} ${sample[field] === null ? '-' : chart.format(sample[field])}`;
}

function show({pools, bucket_bounds_seconds: bounds}, at) {
  for (const pool of pools) {
    if (!cards.has(pool.name)) cards.set(pool.name, makeCard(pool.name));
    update(cards.get(pool.name), pool, bounds, at);
  }
  for (const [name, card] of cards) {
    if (card.at === at) continue;
    watcher.unobserve(card.element);
    card.element.remove();
    cards.delete(name);
  }
  cards.forEach(draw);
}

async function poll() {
  const status = document.getElementById('status');
  try {
    // Built from the origin, because fetch refuses an address that has a password in it.
    const address = new URL('stats', location.origin + location.pathname);
    const reply = await fetch(address, {signal: AbortSignal.timeout(5 * periodMs)});
    if (!reply.ok) throw new Error('HTTP status ' + reply.status);
    show(await reply.json(), performance.now());
    status.textContent = `${cards.size} pool${cards.size === 1 ? '' : 's'} at ${location.host}`;
    document.body.className = '';
  } catch (error) {
    status.textContent = `No statistics (${error.message}). Trying again.`;
    document.body.className = 'stale';
  }
  setTimeout(poll, periodMs);
}

addEventListener('resize', () => cards.forEach(draw));
poll();
</script>
</html>
)page";
}

} // namespace spillway::detail
