// CSV that a spreadsheet opens without running any cell as a formula, as in spreadsheet.py.

const FORMULA = /^([\t\r]|\s*[=+\-@＝＋－＠])/;

function csvLine(cells) {
  const quoted = (text) => `"${(FORMULA.test(text) ? "'" + text : text).replaceAll('"', '""')}"`;
  return cells.map(quoted).join(",") + "\r\n";
}

// The rows as objects. A spreadsheet may have saved the file again, with semicolons or tabs.
function parseCsv(text) {
  const separator = text.match(/[,;\t]/)?.[0] ?? ",";
  const cellPattern = new RegExp(`(?:"([^"]*(?:""[^"]*)*)"|([^${separator}\r\n]*))(${separator}|\r\n?|\n|$)`, "y");
  const rows = [[]];
  while (cellPattern.lastIndex < text.length) {
    const [, quoted, plain, ending] = cellPattern.exec(text);
    const cell = quoted?.replaceAll('""', '"') ?? plain;
    rows.at(-1).push(cell.startsWith("'") && FORMULA.test(cell.slice(1)) ? cell.slice(1) : cell);
    if (ending !== separator) rows.push([]);
  }
  const [header = [], ...body] = rows.filter((row) => row.some(Boolean));
  return body.map((row) => Object.fromEntries(header.map((name, at) => [name, row[at] ?? ""])));
}
