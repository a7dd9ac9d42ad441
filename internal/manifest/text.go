package manifest

import (
	"bufio"
	"bytes"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

var byteOrderMark = []byte("\ufeff")

// Text returns a file as UTF-8 with no byte order mark and with LF line ends.
// It returns data itself if that is already so.
func Text(file string, data []byte) ([]byte, error) {
	if wide := wideEncoding(data); wide != nil {
		var err error
		if data, err = wide.NewDecoder().Bytes(data); err != nil {
			return nil, Errorf(file, 0, "cannot decode the text (%v); save it as UTF-8", err)
		}
	}
	data = bytes.TrimPrefix(data, byteOrderMark)
	// Joining files leaves their marks at the starts of lines.
	for _, mended := range [][2]string{{"\r\n", "\n"}, {"\r", "\n"}, {"\n\ufeff", "\n"}} {
		if old := []byte(mended[0]); bytes.Contains(data, old) {
			data = bytes.ReplaceAll(data, old, []byte(mended[1]))
		}
	}
	if !utf8.Valid(data) {
		return nil, Errorf(file, lineAt(data, firstInvalid(data)), "the text is neither UTF-8 nor UTF-16; save it as UTF-8")
	}
	return data, nil
}

// TextReader decodes a stream to UTF-8 with no byte order mark and with LF line ends.
func TextReader(reader io.Reader) io.Reader {
	buffered := bufio.NewReader(reader)
	if head, _ := buffered.Peek(4); wideEncoding(head) != nil {
		buffered = bufio.NewReader(wideEncoding(head).NewDecoder().Reader(buffered))
	}
	if head, _ := buffered.Peek(len(byteOrderMark)); bytes.Equal(head, byteOrderMark) {
		_, _ = buffered.Discard(len(head)) // cannot fail after Peek
	}
	return &lineEndReader{reader: buffered}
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

// wideEncoding recognizes UTF-16 and UTF-32 by a byte order mark, or by the
// zero bytes around a first character in ASCII. It returns nil for UTF-8.
func wideEncoding(head []byte) encoding.Encoding {
	if len(head) < 2 {
		return nil
	}
	little := head[0] == 0xff && head[1] == 0xfe || head[0] != 0 && head[1] == 0
	big := head[0] == 0xfe && head[1] == 0xff || head[0] == 0 && head[1] != 0
	switch {
	case little && len(head) >= 4 && head[2] == 0 && head[3] == 0:
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)
	case little:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case big:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	case bytes.HasPrefix(head, []byte{0, 0, 0xfe, 0xff}):
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)
	}
	return nil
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
