package reports

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"unicode"
	"unicode/utf16"

	"github.com/upsim/upsim/scenarios"
)

// header begins every JSON document.
type header struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
}

func headerOf(kind string) header { return header{APIVersion: scenarios.APIVersion, Kind: kind} }

func writeDocument(w io.Writer, document any) error {
	encoder := newEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(document)
}

func newEncoder(w io.Writer) *json.Encoder {
	encoder := json.NewEncoder(printableJSON{w})
	encoder.SetEscapeHTML(false)
	return encoder
}

// printableJSON escapes what JSON allows in a string and a terminal would obey.
// An encoder writes whole values, so no character is split between writes.
type printableJSON struct{ io.Writer }

func (w printableJSON) Write(data []byte) (int, error) {
	unprintable := func(r rune) bool { return r > '~' && !unicode.IsPrint(r) }
	if !bytes.ContainsFunc(data, unprintable) {
		return w.Writer.Write(data)
	}
	var escaped bytes.Buffer
	for _, r := range string(data) {
		if !unprintable(r) {
			escaped.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&escaped, `\u%04x`, unit)
		}
	}
	_, err := escaped.WriteTo(w.Writer)
	return len(data), err
}
