package campaign

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

const (
	lockFile       = ".upsim-lock"
	partialPrefix  = ".upsim-partial-"
	findingsFolder = "findings"
)

var errLocked = errors.New("another campaign is running in it")

// folder is where one campaign is saved. It is locked while it is open.
type folder struct {
	path string
	lock *os.File
}

func openFolder(path string) (*folder, error) {
	if err := os.MkdirAll(path, 0o777); err != nil {
		return nil, err
	}
	held, err := lock(filepath.Join(path, lockFile))
	if err != nil {
		return nil, fmt.Errorf("cannot use %s: %w", path, err)
	}
	// A campaign that was killed may have left half a file. It does no harm if it stays.
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), partialPrefix) {
			_ = os.Remove(filepath.Join(path, entry.Name()))
		}
	}
	return &folder{path, held}, nil
}

func (f *folder) close() { f.lock.Close() }

// resume returns the saved summary of the campaign that fresh starts, or else fresh.
func (f *folder) resume(fresh *Summary) (*Summary, error) {
	saved, err := Load(f.path)
	if errors.Is(err, fs.ErrNotExist) {
		fresh.placeIn(f.path)
		// What stands in the way of findings must show now, not hours from now.
		return fresh, os.MkdirAll(filepath.Join(f.path, findingsFolder), 0o777)
	} else if err != nil {
		return nil, err
	}
	difference, was, is := fresh.differenceFrom(saved), saved.Parts[0], fresh.Parts[0]
	switch {
	case difference != "":
	case len(saved.Parts) > 1:
		difference = "is a merge of several"
	case was.Seed != is.Seed:
		difference = fmt.Sprintf("has seed %d, not %d", was.Seed, is.Seed)
	case was.Shard != is.Shard:
		difference = fmt.Sprintf("is shard %s, not %s", was.Shard, is.Shard)
	default:
		return saved, nil
	}
	return nil, fmt.Errorf("cannot resume the campaign in %s, which %s; choose another folder", f.path, difference)
}

func (f *folder) saveSummary(s *Summary) error {
	data, err := json.MarshalIndent(s, "", "  ")
	if err != nil {
		return err
	}
	return f.write(summaryFile, append(data, '\n'))
}

// saveFinding returns the file that it chose. It replaces only a file that holds
// just the earlier text, so never a stranger's, nor one that a person has edited.
func (f *folder) saveFinding(name string, text, earlier []byte) (string, error) {
	for attempt := 1; ; attempt++ {
		file := path.Join(findingsFolder, name+".yaml")
		if attempt > 1 {
			file = path.Join(findingsFolder, fmt.Sprintf("%s.%d.yaml", name, attempt))
		}
		info, err := os.Lstat(filepath.Join(f.path, file))
		if errors.Is(err, fs.ErrNotExist) {
			return file, f.write(file, text)
		} else if err != nil {
			return "", err
		} else if !info.Mode().IsRegular() {
			continue
		}
		if there, err := os.ReadFile(filepath.Join(f.path, file)); err == nil && (bytes.Equal(there, text) || earlier != nil && bytes.Equal(there, earlier)) {
			return file, f.write(file, text)
		}
	}
}

// write leaves the old file or the new one, whenever the process or the disk gives out.
func (f *folder) write(name string, data []byte) error {
	partial, target := filepath.Join(f.path, partialPrefix+rand.Text()), filepath.Join(f.path, name)
	err := os.MkdirAll(filepath.Dir(target), 0o777)
	if err == nil {
		err = writeSynced(partial, data)
	}
	if err == nil {
		err = os.Rename(partial, target)
	}
	if err != nil {
		_ = os.Remove(partial)
		return fmt.Errorf("cannot save %s: %w; what was saved before is intact, and the same command resumes", target, cmp.Or(errors.Unwrap(err), err))
	}
	// The summary must not reach the disk before a file that it names. Not every system can sync a folder.
	if parent, err := os.Open(filepath.Dir(target)); err == nil {
		_ = parent.Sync()
		parent.Close()
	}
	return nil
}

func writeSynced(path string, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return cmp.Or(err, file.Sync(), file.Close())
}
