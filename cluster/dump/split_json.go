package dump

import (
	"bytes"
	"errors"
	"io"

	"github.com/upsim/upsim/internal/manifest"
)

// jsonDocument cuts a JSON object into the elements of its items and the rest,
// or an array into its elements. It only matches brackets: whether each piece
// is valid JSON shows when that is parsed.
func (s *splitter) jsonDocument() error {
	document := piece{line: s.line, json: true}
	first, err := s.nextJSON()
	if err != nil {
		return err
	}
	if first == '[' {
		document.text = []byte("[]")
		if err := s.jsonElements(); err != nil {
			return err
		}
		return s.document(document)
	}
	for c := first; ; {
		switch {
		case c == '[' && bytes.HasSuffix(document.text, []byte(`"items":`)):
			document.text, err = append(document.text, "[]"...), s.jsonElements()
		case c == ':' || c == ',' || c == '}' || len(document.text) == 0:
			document.text = append(document.text, c)
			if s.discard([]byte{c}); c == '}' {
				return s.document(document)
			}
		case bytes.IndexByte([]byte("{:,"), document.text[len(document.text)-1]) < 0:
			return manifest.Errorf(s.file.name, s.line, "broken JSON: found %q where a comma, colon or closing brace should be", c)
		default:
			document.text, err = s.jsonValue(document.text)
		}
		line := s.line
		if err == nil {
			c, err = s.nextJSON()
		}
		if err != nil {
			return err
		}
		if len(document.text) > maxObjectSize {
			return objectTooLarge(s.file.name, document.line)
		}
		if document.text[len(document.text)-1] == ',' {
			// Line ends before keys are kept, so that messages point near the fault.
			document.text = padKey(document.text, s.line-line)
		}
	}
}

// padKey puts line ends before the comma that text ends with.
func padKey(text []byte, lines int) []byte {
	return append(append(text[:len(text)-1], bytes.Repeat([]byte("\n"), min(lines, maxObjectSize))...), ',')
}

// jsonElements hands on the elements of the array that input is at.
func (s *splitter) jsonElements() error {
	s.discard([]byte("["))
	for n := 0; ; n++ {
		c, err := s.nextJSON()
		switch {
		case err != nil:
			return err
		case c == ']':
			s.discard([]byte{c})
			return nil
		case n > 0 && c != ',':
			return manifest.Errorf(s.file.name, s.line, "broken JSON: found %q where a comma or closing bracket should be", c)
		case n > 0:
			s.discard([]byte{c})
			if _, err := s.nextJSON(); err != nil {
				return err
			}
		}
		line := s.line
		if s.scratch, err = s.jsonValue(s.scratch[:0]); err != nil {
			return err
		}
		if err := s.item(piece{line: line, text: bytes.Clone(s.scratch), json: true}); err != nil {
			return err
		}
	}
}

// buffered returns the next bytes of a document that is not yet complete.
func (s *splitter) buffered() ([]byte, error) {
	if _, err := s.input.Peek(1); errors.Is(err, io.EOF) {
		return nil, manifest.Errorf(s.file.name, s.line, "broken JSON: the file ends too early, so it is truncated; save it again")
	} else if err != nil {
		return nil, err
	}
	return s.input.Peek(s.input.Buffered())
}

// nextJSON skips white space and returns the byte after it, unread.
func (s *splitter) nextJSON() (byte, error) {
	for {
		window, err := s.buffered()
		if err != nil {
			return 0, err
		}
		rest := bytes.TrimLeft(window, " \t\n")
		if s.discard(window[:len(window)-len(rest)]); len(rest) > 0 {
			return rest[0], nil
		}
	}
}

// jsonValue appends the value that input is at to text, without its
// indentation, which is half of what kubectl prints.
func (s *splitter) jsonValue(text []byte) ([]byte, error) {
	var scan valueScan
	for line, before := s.line, len(text); ; {
		window, err := s.buffered()
		if err != nil {
			return nil, err
		}
		var used int
		text, used = scan.copy(text, window)
		switch s.discard(window[:used]); {
		case scan.depth > manifest.MaxDepth:
			return nil, manifest.Errorf(s.file.name, s.line, "nesting is deeper than the limit of %d levels", manifest.MaxDepth)
		case len(text) > maxObjectSize:
			return nil, objectTooLarge(s.file.name, line)
		case scan.done && len(text) == before:
			return nil, manifest.Errorf(s.file.name, s.line, "broken JSON: found %q where a value should be", window[0])
		case scan.done:
			return text, nil
		}
	}
}

// valueScan is how far into one JSON value the bytes so far have led.
type valueScan struct {
	depth                   int
	inString, escaped, done bool
}

func (v *valueScan) copy(text, window []byte) (_ []byte, used int) {
	start := 0
	for used < len(window) && !v.done {
		c := window[used]
		used++
		switch {
		case v.escaped:
			v.escaped = false
		case v.inString:
			v.escaped, v.inString = c == '\\', c != '"'
			v.done = !v.inString && v.depth == 0
		case c == '"':
			v.inString = true
		case c == '{' || c == '[':
			v.depth++
			v.done = v.depth > manifest.MaxDepth
		case v.depth == 0 && (c <= ' ' || c == ',' || c == ':' || c == '}' || c == ']'):
			used, v.done = used-1, true
		case c == '}' || c == ']':
			v.depth--
			v.done = v.depth == 0
		case c == '\n':
			text = append(text, window[start:used]...)
			for used < len(window) && window[used] == ' ' {
				used++
			}
			start = used
		}
	}
	return append(text, window[start:used]...), used
}
