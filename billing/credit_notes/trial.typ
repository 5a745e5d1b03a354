// Bare text, to learn whether the fonts have its characters.
#let data = json(bytes(sys.inputs.data))
#text(font: data.fonts, data.text)
