// Draws the graph of kinds, with an arrow wherever a task of one kind waited for a task of another.
const mostKindsDrawn = 80;
const box = { height: 36, gapDown: 9, gapAcross: 36 };

function addShape(parent, tag, attributes = {}, text = '') {
  const shape = parent.appendChild(document.createElementNS('http://www.w3.org/2000/svg', tag));
  for (const [name, value] of Object.entries(attributes)) shape.setAttribute(name, value);
  shape.textContent = text;
  return shape;
}

function countsOf({ tasks: count, failed: failures, unfinished }) {
  return [`${count} task${count === 1 ? '' : 's'}`, failures > 0 && `${failures} failed`, unfinished > 0 && `${unfinished} not done`].filter(Boolean).join(', ');
}

// Tasks form no cycle, but kinds may: sort, merge, and sort again. An edge that closes one is drawn backwards.
function assignLevels(nodes, edges) {
  const finished = [];
  const visit = (node) => {
    node.state = 'open';
    for (const edge of edges.filter(({ from }) => from === node)) {
      edge.isBackwards = edge.to.state === 'open';
      if (!edge.to.state) visit(edge.to);
    }
    node.state = 'done';
    finished.unshift(node);
  };
  const hasPrerequisites = new Set(edges.map(({ to }) => to));
  for (const node of [...nodes.filter((each) => !hasPrerequisites.has(each)), ...nodes]) node.state || visit(node);
  for (const edge of edges.filter(({ isBackwards }) => isBackwards)) [edge.from, edge.to] = [edge.to, edge.from];
  for (const node of finished) {
    for (const { to } of edges.filter(({ from }) => from === node)) to.level = Math.max(to.level, node.level + 1);
  }
}

// The edges that pass a level on their way to one kind share a flat node there, so that they run between the boxes.
function arrangeInColumns(nodes, edges) {
  const columns = [];
  const addToColumn = (node) => (columns[node.level] ??= []).push(Object.assign(node, { before: [], after: [], passes: [] })) && node;
  nodes.forEach(addToColumn);
  for (const edge of edges) {
    edge.path = [edge.from];
    for (let level = edge.from.level + 1; level <= edge.to.level; level++) {
      const next = level === edge.to.level ? edge.to : edge.to.passes[level] ??= addToColumn({ level, width: 0, height: 0 });
      edge.path.at(-1).after.push(next);
      next.before.push(edge.path.at(-1));
      edge.path.push(next);
    }
  }
  const stack = (column) => {
    let y = -column.reduce((sum, node) => sum + node.height + box.gapDown, 0) / 2;
    for (const node of column) node.y = (y += node.height + box.gapDown) - (node.height + box.gapDown) / 2;
  };
  columns.forEach(stack);
  // Sorting each column by its neighbours' places undoes most crossings.
  for (const side of ['before', 'after', 'before']) {
    for (const column of side === 'before' ? columns : [...columns].reverse()) {
      for (const node of column) node.wish = node[side].length > 0 ? node[side].reduce((sum, { y }) => sum + y, 0) / node[side].length : node.y;
      stack(column.sort((a, b) => a.wish - b.wish));
    }
  }
  let x = 3;
  for (const column of columns) {
    const width = rangeOf(column.map((node) => node.width))[1];
    for (const node of column) Object.assign(node, { x, width });
    x += width + box.gapAcross;
  }
  return columns;
}

function drawEdge(svg, { path, isBackwards }) {
  const shift = isBackwards ? 11 : 0; // beside the edge that goes the other way
  const ends = path.flatMap(({ x, y, width }) => [[x, y + shift], [x + width, y + shift]]).slice(1, -1);
  if (isBackwards) ends.reverse();
  const curves = ends.slice(1).map(([x, y], i) => `C${(ends[i][0] + x) / 2} ${ends[i][1]} ${(ends[i][0] + x) / 2} ${y} ${x} ${y}`);
  addShape(svg, 'path', { class: 'edge', d: `M${ends[0].join(' ')}${curves.join('')}`, 'marker-end': 'url(#arrow)' });
}

// Nextflow's kinds are long paths, whose last part says the most.
function labelOf({ name, followsItself }) {
  const last = name.split(/[:.]/).at(-1);
  return ending(name.length > 24 && last.length > 4 ? last : name, 24) + (followsItself ? ' \u21bb' : '');
}

function drawKinds({ kinds, edges: pairs }) {
  const chosen = new Set([...kinds].sort((a, b) => (b.failed > 0) - (a.failed > 0) || b.tasks - a.tasks).slice(0, mostKindsDrawn));
  const nodes = kinds.filter((kind) => chosen.has(kind));
  const drawable = pairs.map(([from, to]) => ({ from: kinds[from], to: kinds[to] })).filter(({ from, to }) => chosen.has(from) && chosen.has(to));
  if (drawable.length === 0) return;
  for (const { from, to } of drawable) from.followsItself ||= from === to;
  const ruler = Object.assign(document.createElement('canvas').getContext('2d'), { font: '600 12px system-ui, sans-serif' });
  for (const node of nodes) {
    const width = 14 + Math.max(...[labelOf(node), countsOf(node)].map((text) => ruler.measureText(text).width));
    Object.assign(node, { level: 0, width, height: box.height });
  }
  const edges = drawable.filter(({ from, to }) => from !== to);
  assignLevels(nodes, edges);
  const all = arrangeInColumns(nodes, edges).flat();
  const width = rangeOf(all.map((node) => node.x + node.width))[1] + 3;
  const half = rangeOf(all.map((node) => node.y + node.height / 2))[1] + 14;
  const svg = addShape(byId('graph'), 'svg', { viewBox: `0 ${-half} ${width} ${2 * half}`, role: 'img', 'aria-label': 'Which kinds wait for which' });
  // The graph shrinks to fit the page, for as long as it can be read.
  Object.assign(svg.style, { maxWidth: `${width}px`, minWidth: `${0.55 * width}px` });
  const arrow = addShape(svg, 'marker', { id: 'arrow', markerWidth: 7, markerHeight: 7, refX: 7, refY: 3.5, orient: 'auto' });
  addShape(arrow, 'path', { d: 'M0 0L7 3.5L0 7z', fill: 'var(--faint)' });
  for (const edge of edges) drawEdge(svg, edge);
  for (const node of nodes) {
    const group = addShape(svg, 'g', { class: node.failed > 0 ? 'kind failed' : 'kind', transform: `translate(${node.x + node.width / 2} ${node.y - box.height / 2})` });
    addShape(group, 'title', {}, node.name + (node.followsItself ? ', some of whose tasks wait for each other' : ''));
    addShape(group, 'rect', { x: -node.width / 2, width: node.width, height: box.height, rx: 5, fill: kindColours.get(node.name) ?? otherColour });
    addShape(group, 'text', { y: 15, 'font-weight': 600 }, labelOf(node));
    addShape(group, 'text', { y: 30, class: 'counts' }, countsOf(node));
  }
  if (nodes.length < kinds.length) add(byId('graph'), 'p', { className: 'hint', textContent: `${kinds.length - nodes.length} kinds with few tasks are not drawn.` });
}
drawKinds(data.graph);
