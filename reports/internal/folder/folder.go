// Package folder keeps a report's files in a folder that may hold other things.
//
// An index names each file with its hash. A file is upsim's to replace only
// while it has that hash, and a report is whole only if every file has.
package folder

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
)

const (
	// IndexFile is not hidden, since CI systems leave hidden files out of artifacts.
	IndexFile = "upsim-report.json"
	indexKind = "Report"
	// format rises when an older upsim could no longer read a report whole.
	format = 1
)

// fileName keeps an index from elsewhere from naming a file outside its folder.
var fileName = regexp.MustCompile(`^\w[\w.-]*\.(html|jsonl?|xml|yaml)$`)

type index struct {
	Kind   string  `json:"kind"`
	Format int     `json:"format"`
	Files  []entry `json:"files"`
}

type entry struct {
	Name   string `json:"name"`
	SHA256 string `json:"sha256"`
}

// Saved is the report in a folder.
type Saved struct {
	path  string
	files []entry
}

// Open reads a folder's index. If there is none, the error is an [fs.ErrNotExist].
func Open(folder string) (*Saved, error) {
	path := filepath.Join(folder, IndexFile)
	file, err := openRegular(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var read index
	err = json.NewDecoder(file).Decode(&read)
	switch {
	case read.Kind == indexKind && read.Format > format:
		return nil, fmt.Errorf("%s is of format %d, and this upsim knows only format %d: use the newer upsim that saved it", path, read.Format, format)
	case err != nil:
		return nil, fmt.Errorf("%s is not an index that upsim wrote: %w", path, err)
	case read.Kind != indexKind || read.Format < 1 || slices.ContainsFunc(read.Files, func(e entry) bool { return !fileName.MatchString(e.Name) || e.Name == IndexFile }):
		return nil, fmt.Errorf("%s is not an index that upsim wrote", path)
	}
	return &Saved{folder, read.Files}, nil
}

// openRegular refuses a link, which could lead anywhere, and a pipe, which could block.
func openRegular(path string) (*os.File, error) {
	if info, err := os.Lstat(path); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a plain file", path)
	}
	return os.Open(path)
}

// Has reports whether the index names a file.
func (s *Saved) Has(name string) bool {
	return slices.ContainsFunc(s.files, func(e entry) bool { return e.Name == name })
}

// Copy writes one of the files to w, and then fails unless it was as it was saved.
func (s *Saved) Copy(w io.Writer, name string) error {
	path := filepath.Join(s.path, name)
	if !s.Has(name) {
		return fmt.Errorf("the report in %s has no file %q", s.path, name)
	}
	file, err := openRegular(path)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s is missing, so the report is not whole", path)
	} else if err != nil {
		return err
	}
	defer file.Close()
	hash := sha256.New()
	if _, err := io.Copy(io.MultiWriter(w, hash), file); err != nil {
		return err
	}
	if !slices.Contains(s.files, entry{name, hex.EncodeToString(hash.Sum(nil))}) {
		return fmt.Errorf("%s is damaged, or was changed after upsim saved it", path)
	}
	return nil
}
