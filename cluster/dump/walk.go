package dump

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"github.com/upsim/upsim/internal/manifest"
)

// walker finds the files of a dump and hands their pieces to emit. Names inside
// an archive only ever appear in messages, so none can lead anywhere.
type walker struct {
	emit func(piece) error
	// unpacked counts the bytes read so far.
	unpacked int64
	// archives are those inside the dump, which are not opened.
	archives []string
	// buffer serves one file after another.
	buffer *bufio.Reader
}

// failed names the file in an error of reading, unless it has a name already.
func failed(name string, err error) error {
	if _, named := errors.AsType[*manifest.Error](err); named || err == nil {
		return err
	}
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return manifest.Errorf(name, 0, "no such file or folder")
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, zip.ErrFormat):
		return manifest.Errorf(name, 0, "the archive is truncated or broken; copy it again")
	}
	return manifest.Errorf(name, 0, "cannot read it: %v", err)
}

func (w *walker) root(name string, file fs.File, folder func() (fs.FS, error)) error {
	info, err := file.Stat()
	switch {
	case err != nil:
		return failed(name, err)
	case info.IsDir():
		fsys, err := folder()
		if err != nil {
			return failed(name, err)
		}
		return w.folder(name, fsys)
	case info.Size() > maxBytes:
		return tooManyBytes(name)
	}
	if random, ok := file.(io.ReaderAt); ok && info.Mode().IsRegular() {
		head := make([]byte, len(zipMagic))
		if _, err := random.ReadAt(head, 0); err == nil && string(head) == zipMagic {
			return w.zip(name, random, info.Size())
		}
	}
	return w.stream(name, file)
}

const (
	gzipMagic      = "\x1f\x8b"
	zipMagic       = "PK\x03\x04"
	tarMagic       = "ustar"
	tarMagicOffset = 257
)

func hasMagic(reader *bufio.Reader, offset int, magic string) bool {
	head, _ := reader.Peek(offset + len(magic))
	return len(head) > offset && string(head[offset:]) == magic
}

// stream reads a dump that is one file. Its content says what it is.
func (w *walker) stream(name string, reader io.Reader) error {
	input := bufio.NewReader(reader)
	if hasMagic(input, 0, gzipMagic) {
		unpacked, err := gzip.NewReader(input)
		if err != nil {
			return failed(name, err)
		}
		input = bufio.NewReader(unpacked)
	}
	switch {
	case hasMagic(input, 0, zipMagic):
		data, err := io.ReadAll(meter{input, name, new(int64)})
		if err != nil {
			return failed(name, err)
		}
		return w.zip(name, bytes.NewReader(data), int64(len(data)))
	case hasMagic(input, tarMagicOffset, tarMagic+"\x00"), hasMagic(input, tarMagicOffset, tarMagic+"  \x00"):
		return w.tar(name, input)
	}
	return w.file(&file{name: name, certain: true}, input)
}

func (w *walker) tar(name string, input io.Reader) error {
	// Unlike in a folder or a zip, what is skipped has to be unpacked too.
	var unpacked int64
	input = meter{input, name, &unpacked}
	archive := tar.NewReader(input)
	for {
		header, err := archive.Next()
		switch {
		case errors.Is(err, io.EOF):
			// The checksum comes after the last file.
			_, err = io.Copy(io.Discard, input)
			return failed(name, err)
		case err != nil && !errors.Is(err, tar.ErrInsecurePath):
			return failed(name, err)
		case header.Size > maxBytes-unpacked:
			return tooManyBytes(name)
		case header.FileInfo().Mode().IsRegular():
			open := func() (io.ReadCloser, error) { return io.NopCloser(archive), nil }
			if err := w.entries(name, entry{header.Name, header.Size, open}); err != nil {
				return err
			}
		}
	}
}

func (w *walker) zip(name string, input io.ReaderAt, size int64) error {
	archive, err := zip.NewReader(input, size)
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return failed(name, err)
	}
	var entries []entry
	for _, member := range archive.File {
		if member.Mode().IsRegular() {
			entries = append(entries, entry{strings.ReplaceAll(member.Name, `\`, "/"), int64(min(member.UncompressedSize64, maxBytes+1)), member.Open})
		}
	}
	return w.entries(name, entries...)
}

func (w *walker) folder(name string, fsys fs.FS) error {
	entries, err := list(name, fsys, ".", 0)
	if err != nil {
		return err
	}
	return w.entries(name, entries...)
}

// maxLinks is how many links to folders one path may go through. It ends a loop of links.
const maxLinks = 1

// list follows links, since what is behind one would otherwise be missing unnoticed.
func list(name string, fsys fs.FS, folder string, links int) (entries []entry, err error) {
	err = fs.WalkDir(fsys, folder, func(inner string, item fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return failed(filepath.Join(name, inner), err)
		case item.IsDir() && inner != folder && isClutter(item.Name()):
			return fs.SkipDir
		case item.IsDir():
			return nil
		}
		switch info, err := fs.Stat(fsys, inner); {
		case err != nil && roleOf(inner) == manifestFile:
			return failed(filepath.Join(name, inner), err)
		case err != nil:
		case info.Mode().IsRegular():
			entries = append(entries, entry{inner, info.Size(), func() (io.ReadCloser, error) { return fsys.Open(inner) }})
		case info.IsDir() && links < maxLinks:
			linked, err := list(name, fsys, inner, links+1)
			entries = append(entries, linked...)
			return err
		}
		return nil
	})
	return entries, err
}

// entry is a file in a folder or an archive.
type entry struct {
	path string
	size int64
	open func() (io.ReadCloser, error)
}

func (w *walker) entries(root string, entries ...entry) error {
	declared := w.unpacked
	for _, entry := range entries {
		if roleOf(entry.path) == manifestFile {
			if declared += entry.size; declared > maxBytes {
				return tooManyBytes(root)
			}
		}
	}
	for _, entry := range entries {
		inner := strings.TrimPrefix(path.Clean("/"+entry.path), "/")
		switch name := filepath.Join(root, inner); roleOf(inner) {
		case archiveFile:
			w.archives = append(w.archives, inner)
		case manifestFile, unknownFile:
			if err := w.entry(describeFile(name), entry); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *walker) entry(file *file, entry entry) error {
	opened, err := entry.open()
	if err != nil {
		return failed(file.name, err)
	}
	defer opened.Close()
	input := io.Reader(opened)
	if strings.HasSuffix(entry.path, ".gz") {
		if input, err = gzip.NewReader(opened); err != nil {
			return failed(file.name, err)
		}
	}
	return w.file(file, input)
}

// headSize is how much of a file is looked at to tell whether it is a manifest.
const headSize = 64 << 10

func (w *walker) file(file *file, input io.Reader) error {
	if w.buffer == nil {
		w.buffer = bufio.NewReaderSize(nil, headSize)
	}
	w.buffer.Reset(manifest.TextReader(&stickyReader{reader: meter{input, file.name, &w.unpacked}}))
	head, err := w.buffer.Peek(headSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return failed(file.name, err)
	}
	if file.readRecord != nil {
		text, err := io.ReadAll(io.LimitReader(w.buffer, maxObjectSize))
		if err != nil {
			return failed(file.name, err)
		}
		return w.emit(piece{file: file, text: text})
	}
	if read, err := file.worthReading(head); !read {
		return err
	}
	pods := 0
	splitter := splitter{file: file, input: w.buffer, line: 1, emit: func(p piece) error {
		if p.plainlyPod() {
			pods++
		}
		return cmp.Or(checkCounts(file.name, 0, 0, pods), w.emit(p))
	}}
	return failed(file.name, splitter.split())
}

// stickyReader repeats an error, which a buffer that is only peeked at would
// otherwise report once and forget.
type stickyReader struct {
	reader io.Reader
	err    error
}

func (r *stickyReader) Read(buffer []byte) (n int, err error) {
	if r.err == nil {
		n, r.err = r.reader.Read(buffer)
	}
	return n, r.err
}
