package dump

import (
	"bytes"
	"errors"
	"io"
	"regexp"
)

var (
	itemsKey = regexp.MustCompile(`^["']?items["']?:[ \t]*(?: #.*)?\n$`)
	topKey   = regexp.MustCompile(`^["']?(?:apiVersion|kind|items|metadata)["']?:`)
	anchor   = regexp.MustCompile(`[:\-\[,] ?&[\w-]+(?:\n| )`)
)

// yamlDocument cuts a YAML document into the elements of its items and the
// rest, going by indentation. From an anchor on it cuts no more, since an alias
// must be parsed with its anchor.
func (s *splitter) yamlDocument() error {
	document := piece{line: s.line}
	if head, _ := s.input.Peek(2); string(head) == "- " || string(head) == "-\n" {
		// A bare sequence, as `yq .items` prints.
		if err := s.yamlElements(); err != nil {
			return err
		}
		return s.document(document)
	}
	var firstKey []byte
	for anchored := false; ; {
		head, err := s.input.Peek(lookahead)
		if document.atEnd = len(head) == 0; document.atEnd && !errors.Is(err, io.EOF) {
			return err
		}
		if document.atEnd || len(document.text) > 0 && endsDocument(head, firstKey) {
			return s.document(document)
		}
		start := len(document.text)
		if document.text, err = s.readLine(document.text); err != nil {
			return err
		}
		line := document.text[start:]
		if start == 0 {
			firstKey = bytes.Clone(topKey.Find(line))
		}
		if anchored = anchored || hasAnchor(line); !anchored && line[0] != ' ' && itemsKey.Match(line) {
			if err := s.yamlElements(); err != nil {
				return err
			}
		}
	}
}

// endsDocument also takes the return of a document's first key for the start of
// the next. That is what appending to a file with >> gives, and reading it as a
// repeated key would lose all but the last list.
func endsDocument(head, firstKey []byte) bool {
	if head[0] == ' ' {
		return false
	}
	marker := len(head) >= 3 && (string(head[:3]) == "---" || string(head[:3]) == "...") && (len(head) == 3 || head[3] <= ' ')
	for _, start := range []string{logsStart, "Cluster info dumped to ", "Warning: ", "\ufeff", string(firstKey)} {
		marker = marker || start != "" && bytes.HasPrefix(head, []byte(start))
	}
	return marker
}

func hasAnchor(line []byte) bool { return bytes.IndexByte(line, '&') >= 0 && anchor.Match(line) }

// yamlElements hands on the elements of the block sequence that input is at, if it is at one.
func (s *splitter) yamlElements() error {
	item, dash, anchored := piece{line: s.line}, -1, false
	s.scratch = s.scratch[:0]
	for {
		head, err := s.input.Peek(lookahead)
		if len(head) == 0 && !errors.Is(err, io.EOF) {
			return err
		}
		rest := bytes.TrimLeft(head, " ")
		indent := len(head) - len(rest)
		opens := len(rest) > 1 && rest[0] == '-' && rest[1] <= ' ' && (dash < 0 || indent == dash)
		continues := len(head) > 0 && (len(rest) == 0 || rest[0] == '\n' || rest[0] == '\t' || rest[0] == '#' || dash >= 0 && indent > dash)
		if dash >= 0 && !continues && (!opens || !anchored) {
			item.text, item.atEnd = bytes.Clone(s.scratch), len(head) == 0
			if err := s.item(item); err != nil {
				return err
			}
			item.line, s.scratch = s.line, s.scratch[:0]
		}
		if opens {
			dash = indent
		} else if !continues {
			return nil
		}
		start := len(s.scratch)
		if s.scratch, err = s.readLine(s.scratch); err != nil {
			return err
		}
		anchored = anchored || hasAnchor(s.scratch[start:])
	}
}
