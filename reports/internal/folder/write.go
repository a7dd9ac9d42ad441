package folder

import (
	"bufio"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// File is one file of a report.
type File struct {
	Name  string
	Write func(io.Writer) error
}

// Check says whether files of these names could be saved now. It leaves nothing behind.
func Check(folder string, names ...string) error {
	return staged(folder, func(string) error {
		_, err := replaceable(folder, names)
		return err
	})
}

// Write replaces the folder's report. If it fails, the folder is as it was.
func Write(folder string, files []File) error {
	return staged(folder, func(stage string) error {
		written, names := index{Kind: indexKind, Format: format}, []string{IndexFile}
		for _, file := range files {
			hash, err := write(filepath.Join(stage, file.Name), file.Write)
			if err != nil {
				return fmt.Errorf("writing %s: %w", file.Name, err)
			}
			written.Files, names = append(written.Files, entry{file.Name, hash}), append(names, file.Name)
		}
		if _, err := write(filepath.Join(stage, IndexFile), written.encode); err != nil {
			return err
		}
		old, err := replaceable(folder, names)
		if err != nil {
			return err
		}
		// The index leaves last and comes first. So even after a kill, each file
		// that is there is in the index that is there, and can be replaced.
		var moves []move
		for _, name := range slices.Backward(old) {
			moves = append(moves, move{filepath.Join(folder, name), filepath.Join(stage, "old-"+name)})
		}
		for _, name := range names {
			moves = append(moves, move{filepath.Join(stage, name), filepath.Join(folder, name)})
		}
		return moveAll(moves)
	})
}

func (i index) encode(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(i)
}

// staged gives work a scratch folder inside the folder, which puts both on one
// file system. It then removes that, and the folders that it made if they are empty.
func staged(folder string, work func(stage string) error) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("cannot save the report in %s: %w", folder, err)
		}
	}()
	if info, err := os.Stat(folder); err == nil && !info.IsDir() {
		return errors.New("it is a file, not a folder")
	}
	made := missing(folder)
	defer func() {
		for _, path := range made {
			_ = os.Remove(path) // fails once it holds the report
		}
	}()
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	stage, err := os.MkdirTemp(folder, ".upsim-staging-")
	if err != nil {
		return cmp.Or(errors.Unwrap(err), err)
	}
	defer os.RemoveAll(stage)
	return work(stage)
}

// missing lists a folder and its parents as far as they do not exist, innermost first.
func missing(folder string) (paths []string) {
	for path := filepath.Clean(folder); path != filepath.Dir(path); path = filepath.Dir(path) {
		if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		paths = append(paths, path)
	}
	return paths
}

// replaceable lists the files of an earlier report that are as upsim left them,
// the index first. It fails if any other file has one of the names.
func replaceable(folder string, names []string) (ours []string, err error) {
	saved, err := Open(folder)
	if errors.Is(err, fs.ErrNotExist) {
		saved = &Saved{}
	} else if err != nil {
		return nil, err
	} else {
		ours = append(ours, IndexFile)
	}
	for _, file := range saved.files {
		if !slices.Contains(ours, file.Name) && saved.Copy(io.Discard, file.Name) == nil {
			ours = append(ours, file.Name)
		}
	}
	for _, name := range names {
		switch _, err := os.Lstat(filepath.Join(folder, name)); {
		case errors.Is(err, fs.ErrNotExist) || slices.Contains(ours, name):
		case err != nil:
			return nil, err
		case saved.Has(name):
			return nil, fmt.Errorf("%s has changed since upsim wrote it; move it away, or choose another folder", name)
		default:
			return nil, fmt.Errorf("%s is there, and is not part of a report that upsim saved; move it away, or choose another folder", name)
		}
	}
	return ours, nil
}

func write(path string, content func(io.Writer) error) (hash string, err error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return "", err
	}
	sum := sha256.New()
	buffer := bufio.NewWriterSize(io.MultiWriter(file, sum), 1<<16)
	err = cmp.Or(content(buffer), buffer.Flush(), file.Sync(), file.Close())
	return hex.EncodeToString(sum.Sum(nil)), err
}

type move struct{ from, to string }

// moveAll takes back the moves before one that fails.
func moveAll(moves []move) error {
	for i, m := range moves {
		if err := os.Rename(m.from, m.to); err != nil {
			for _, done := range slices.Backward(moves[:i]) {
				err = errors.Join(err, os.Rename(done.to, done.from))
			}
			return err
		}
	}
	return nil
}
