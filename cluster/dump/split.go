package dump

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"regexp"

	"github.com/upsim/upsim/internal/manifest"
)

// splitter cuts one file into pieces.
type splitter struct {
	file  *file
	input *bufio.Reader
	// line is the number of the line that input is at.
	line int
	emit func(piece) error
	// scratch is where a piece is gathered.
	scratch []byte

	// The list being cut: how many items it has had, and those that wait for
	// its kind because they give none. That may come after them.
	items int
	held  []piece
}

// What `kubectl cluster-info dump` prints around and after its objects, and
// what kubectl adds when its two outputs are captured together.
const (
	logsStart = "==== START logs for "
	logsEnd   = "==== END logs for "
)

var (
	betweenDocuments = regexp.MustCompile(`^(?:#|%YAML |%TAG |Warning: |No resources found|Cluster info dumped to |(?:---|\.\.\.)[ \t]*(?:\n|$| #))`)
	opensAsJSON      = regexp.MustCompile(`^(?:\[\s*)?(?:\{\s*(?:["}]|$)|\]|$)`)
)

func (s *splitter) split() error {
	for {
		head, err := s.skipBlankLines()
		switch start := bytes.TrimLeft(head, " \t"); {
		case len(head) == 0 && errors.Is(err, io.EOF):
			return nil
		case len(head) == 0:
		case bytes.HasPrefix(head, []byte(logsStart)):
			err = s.skipLogs()
		case betweenDocuments.Match(start):
			_, err = s.readLine(s.scratch[:0])
		case len(start) > 0 && opensAsJSON.Match(start):
			err = s.jsonDocument()
		default:
			err = s.yamlDocument()
		}
		if err != nil {
			return err
		}
	}
}

// lookahead is enough to tell what a line starts.
const lookahead = 256

// skipBlankLines returns the start of the next line that has something on it.
func (s *splitter) skipBlankLines() ([]byte, error) {
	for {
		head, err := s.input.Peek(lookahead)
		if rest, marked := bytes.CutPrefix(head, []byte("\ufeff")); marked {
			s.discard(head[:len(head)-len(rest)])
			continue
		}
		blank := head[:len(head)-len(bytes.TrimLeft(head, " \t\n"))]
		if len(blank) < len(head) {
			blank = blank[:bytes.LastIndexByte(blank, '\n')+1]
		}
		if len(blank) == 0 {
			return head, err
		}
		s.discard(blank)
	}
}

// discard passes over bytes that were peeked at.
func (s *splitter) discard(peeked []byte) {
	s.line += bytes.Count(peeked, []byte("\n"))
	_, _ = s.input.Discard(len(peeked)) // cannot fail after Peek
}

// readLine appends the next line to text, which stays as it is at the end of the file.
func (s *splitter) readLine(text []byte) ([]byte, error) {
	for {
		part, err := s.input.ReadSlice('\n')
		if text = append(text, part...); len(text) > maxObjectSize {
			return nil, objectTooLarge(s.file.name, s.line)
		}
		switch {
		case err == nil:
			s.line++
			return text, nil
		case errors.Is(err, io.EOF):
			return text, nil
		case !errors.Is(err, bufio.ErrBufferFull):
			return nil, err
		}
	}
}

func (s *splitter) skipLogs() (err error) {
	for start := s.line; ; {
		switch s.scratch, err = s.readLine(s.scratch[:0]); {
		case err != nil:
			return err
		case len(s.scratch) == 0:
			return manifest.Errorf(s.file.name, start, "the file ends inside this container's log, so it is truncated; save it again")
		case bytes.Contains(s.scratch, []byte(logsEnd)):
			return nil
		}
	}
}

// item takes one item of the list being cut.
func (s *splitter) item(item piece) error {
	item.file, item.implied = s.file, s.file.implied
	if s.items++; len(s.held) > 0 || s.items == 1 && item.implied.Empty() && item.ownKind().Kind == "" {
		s.held = append(s.held, item)
		return checkCounts(s.file.name, len(s.held), 0, 0)
	}
	return s.emit(item)
}

// document takes a whole document, or the rest of the list being cut.
func (s *splitter) document(document piece) error {
	held, items := s.held, s.items
	s.held, s.items = nil, 0
	document.file, document.implied, document.emptied = s.file, s.file.implied, items > len(held)
	if len(held) > 0 {
		kind := document.ownKind()
		implied, isList := itemKind(kind)
		if !isList && !kind.Empty() {
			// These are a field of some object, or the document is at fault.
			held = nil
		}
		for i := range held {
			held[i].implied = implied
			if err := s.emit(held[i]); err != nil {
				return err
			}
			held[i].text = nil
		}
	}
	return s.emit(document)
}
