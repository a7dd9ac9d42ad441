package reports

import (
	"cmp"
	"io"
	"math"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/upsim/upsim/scenarios"
)

// TextOptions describe a terminal. The zero value suits a file or a pipe.
type TextOptions struct {
	// Color turns colour on. It is never the only signal.
	Color bool
	// Width is the column at which prose is wrapped, unless it is zero.
	Width int
}

// style is the parameter of a terminal's escape sequence.
type style string

const (
	plain  style = ""
	bold   style = "1"
	faint  style = "2"
	red    style = "1;31"
	green  style = "1;32"
	yellow style = "1;33"
)

func styleOf(verdict scenarios.Verdict) style {
	switch verdict {
	case scenarios.Passed:
		return green
	case scenarios.Inconclusive:
		return yellow
	}
	return red
}

// screen gathers text for a terminal. All that it is given is made printable.
type screen struct {
	TextOptions
	text strings.Builder
}

func (s *screen) flush(w io.Writer) error {
	_, err := io.WriteString(w, s.text.String())
	return err
}

func (s *screen) blank() { s.text.WriteByte('\n') }

func (s *screen) styled(look style, text string) string {
	if !s.Color || look == plain || text == "" {
		return text
	}
	return "\x1b[" + string(look) + "m" + text + "\x1b[0m"
}

// line writes a label, which may begin and end with spaces, and prose after it.
func (s *screen) line(look style, label, prose string) {
	label = Printable(label)
	indent := utf8.RuneCountInString(label)
	if indent > 16 {
		indent = len(label) - len(strings.TrimLeft(label, " ")) + 2
	}
	s.text.WriteString(s.styled(look, label))
	s.prose(Printable(prose), utf8.RuneCountInString(label), indent)
}

// prose ends a line that has reached column. Further lines are indented.
func (s *screen) prose(prose string, column, indent int) {
	// Less room than this is harder to read than the terminal's own wrapping.
	const leastRoom = 24
	for i, word := range strings.Split(prose, " ") {
		length := utf8.RuneCountInString(word)
		if i > 0 && s.Width >= indent+leastRoom && column+1+length > s.Width {
			s.text.WriteString("\n" + strings.Repeat(" ", indent))
			column = indent
		} else if i > 0 {
			s.text.WriteByte(' ')
			column++
		}
		s.text.WriteString(word)
		column += length
	}
	s.blank()
}

// command is a line that is never wrapped, so that it can be pasted.
func (s *screen) command(label, command string) {
	s.text.WriteString(s.styled(bold, Printable(label)) + Printable(command) + "\n")
}

// row is a line of a table. Its look is that of its first cell.
type row struct {
	look  style
	cells []string
}

// table aligns all columns but the last, which is prose.
func (s *screen) table(headings []string, rows []row) {
	rows = append([]row{{cells: headings}}, rows...)
	last := len(headings) - 1
	widths := make([]int, last)
	for _, row := range rows {
		for i := range widths {
			widths[i] = max(widths[i], utf8.RuneCountInString(Printable(row.cells[i]))+2)
		}
	}
	for _, row := range rows {
		column, look := 0, row.look
		for i, width := range widths {
			cell := Printable(row.cells[i])
			s.text.WriteString(s.styled(look, cell) + strings.Repeat(" ", width-utf8.RuneCountInString(cell)))
			column, look = column+width, plain
		}
		s.prose(Printable(row.cells[last]), column, column)
	}
}

// height counts the lines so far, as a terminal of that width shows them.
func (s *screen) height() (lines int) {
	for line := range strings.Lines(s.text.String()) {
		lines += 1 + max(0, utf8.RuneCountInString(escapes.ReplaceAllString(line, ""))-2)/cmp.Or(s.Width, math.MaxInt)
	}
	return lines
}

var escapes = regexp.MustCompile("\x1b[^m]*m")
