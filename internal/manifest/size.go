package manifest

import "bytes"

// maxMarks bounds the values of one document. The parser holds a whole
// document, at about 200 bytes a value, however short the values are.
const maxMarks = 3_000_000

// checkSize refuses a document that is too large to parse. It counts the marks
// that can begin a value, which takes no memory.
func checkSize(file string, text []byte) error {
	if len(text) <= maxMarks {
		return nil
	}
	marks, start := 0, 0
	for i, c := range text {
		switch c {
		case ',', ':', '[', '{':
			marks++
		case '-', '?':
			if i+1 < len(text) && text[i+1] <= ' ' {
				marks++
			}
		case '\n':
			if rest, cut := bytes.CutPrefix(text[i+1:], []byte("---")); cut && len(rest) > 0 && rest[0] <= ' ' {
				marks, start = 0, i+1
			}
		}
		if marks > maxMarks {
			return Errorf(file, lineAt(text, start), "one document has more values than the limit of 3,000,000; put each object in a document of its own")
		}
	}
	return nil
}
