// The layout of a credit note. pdf.py gives it every figure as finished text.
#let data = json(bytes(sys.inputs.data))
#let quiet = text.with(size: 8pt, fill: luma(90))

#set document(title: data.title)
#set text(font: data.fonts, size: 10pt, lang: "en", top-edge: 0.72em)
#set par(leading: 0.8em, spacing: 0.8em)
#set page(
  paper: "a4",
  margin: 22mm,
  footer: quiet[#data.title #h(1fr) Page #context counter(page).display("1 of 1", both: true)],
)

// A word wider than its column may break anywhere, in scripts whose letters do not join.
#show regex("[\p{Latin}\p{Greek}\p{Cyrillic}\p{N}\p{P}\p{S}\p{Inherited}]{24,}"): word => {
  word.text.clusters().chunks(8).map(array.join).join(box())
}

#let party(party) = {
  set text(font: party.fonts)
  for line in party.lines {
    set text(dir: if line.rtl { rtl } else { ltr })
    align(left, par(line.text))
  }
}

#text(size: 20pt, weight: "bold", data.title)
#v(2mm)
Issued on #data.issue_date
#v(10mm)

#grid(
  columns: (1fr, 1fr),
  column-gutter: 10mm,
  row-gutter: 1em,
  grid.header(quiet[FROM], quiet[TO]),
  party(data.issuer), party(data.recipient),
)
#v(10mm)

// The figures stay on one page, unless they could not fit on any.
#block(breakable: data.totals.len() > 12)[
  #data.summary
  #v(4mm)
  #set table(stroke: none, inset: (x: 0pt, y: 6pt), column-gutter: 6mm)
  #table(
    columns: (1fr, auto, auto, auto, auto),
    align: (left, right, right, right, right),
    table.header(..("Description", "Net", "Rate invoiced", "Tax", "Total").map(quiet)),
    table.hline(stroke: 0.5pt),
    ..data.lines.flatten(),
    table.hline(stroke: 0.5pt),
  )
  #table(
    columns: (1fr, auto),
    align: right,
    ..data.totals.slice(0, -1).flatten(),
    ..data.totals.last().map(strong),
  )
]
