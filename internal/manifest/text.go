package manifest

import (
	"bytes"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// toUTF8 decodes UTF-16 that starts with a byte order mark, and takes the mark off UTF-8.
func toUTF8() transform.Transformer { return unicode.BOMOverride(transform.Nop) }

// Text returns a file as UTF-8 with no byte order mark and with LF line ends.
func Text(file string, data []byte) ([]byte, error) {
	data, _, err := transform.Bytes(toUTF8(), data)
	if err != nil {
		return nil, Errorf(file, 0, "cannot decode the text (%v); save it as UTF-8", err)
	}
	// Joining files leaves their marks at the starts of lines.
	for _, mended := range [][2]string{{"\r\n", "\n"}, {"\r", "\n"}, {"\n\ufeff", "\n"}} {
		if old := []byte(mended[0]); bytes.Contains(data, old) {
			data = bytes.ReplaceAll(data, old, []byte(mended[1]))
		}
	}
	if zero := bytes.IndexByte(data, 0); zero >= 0 {
		return nil, Errorf(file, lineAt(data, zero), "the text has zero bytes, as UTF-32 has, and UTF-16 with no byte order mark; save it as UTF-8")
	}
	if !utf8.Valid(data) {
		return nil, Errorf(file, lineAt(data, firstInvalid(data)), "the text is neither UTF-8 nor UTF-16; save it as UTF-8")
	}
	return data, nil
}

// TextReader decodes a stream as [Text] does, and leaves its checks to whoever parses the text.
func TextReader(reader io.Reader) io.Reader {
	return &lineEndReader{reader: transform.NewReader(reader, toUTF8())}
}

// lineEndReader turns CRLF and CR into LF.
type lineEndReader struct {
	reader  io.Reader
	afterCR bool
}

func (r *lineEndReader) Read(buffer []byte) (int, error) {
	n, err := r.reader.Read(buffer)
	if !r.afterCR && bytes.IndexByte(buffer[:n], '\r') < 0 {
		return n, err
	}
	kept := buffer[:0]
	for _, c := range buffer[:n] {
		if c == '\r' {
			kept = append(kept, '\n')
		} else if c != '\n' || !r.afterCR {
			kept = append(kept, c)
		}
		r.afterCR = c == '\r'
	}
	return len(kept), err
}

func firstInvalid(data []byte) (offset int) {
	for offset < len(data) {
		r, size := utf8.DecodeRune(data[offset:])
		if r == utf8.RuneError && size == 1 {
			break
		}
		offset += size
	}
	return offset
}

func lineAt(text []byte, offset int) int {
	return 1 + bytes.Count(text[:min(offset, len(text))], []byte("\n"))
}
