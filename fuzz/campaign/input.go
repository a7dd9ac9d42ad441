package campaign

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/upsim/upsim/scenarios"
)

// inputPaths lists the dumps, releases and values that a scenario reads.
func inputPaths(s *scenarios.Scenario) []string {
	paths, releases := append([]string{s.Cluster.Snapshot}, s.Updater.Values...), slices.Clone(s.Releases)
	for _, variant := range s.Variants {
		paths, releases = slices.Concat(paths, []string{variant.Cluster.Snapshot}, variant.Updater.Values), append(releases, variant.Releases...)
	}
	for _, release := range releases {
		paths = append(paths, release.Path)
	}
	return slices.DeleteFunc(paths, func(path string) bool { return path == "" })
}

func inputName(s *scenarios.Scenario) string {
	return cmp.Or(s.Name, strings.Join(inputPaths(s), ", "), "the scenario")
}

// inputDigest covers a scenario and the content of all it reads, but not where
// that is: shards on several machines may keep it in different places.
func inputDigest(file []byte, folder string) (string, error) {
	s, err := scenarios.Parse("scenario", file)
	if err != nil {
		return "", err
	}
	digests := map[string]string{}
	for _, path := range inputPaths(s) {
		if digests[path] != "" {
			continue
		}
		if within, err := filepath.Rel(path, folder); err == nil && filepath.IsLocal(within) {
			return "", fmt.Errorf("the campaign's folder is inside its input %s, where findings would be read as input: choose another", path)
		}
		if digests[path], err = contentDigest(path); err != nil {
			return "", err
		}
	}
	locate := func(cluster *scenarios.Cluster, values []string, releases []scenarios.Release, steps []scenarios.Step) {
		paths := []*string{&cluster.Snapshot}
		for i := range values {
			paths = append(paths, &values[i])
		}
		for i := range releases {
			paths = append(paths, &releases[i].Path)
		}
		for i := range steps {
			paths = append(paths, &steps[i].Install, &steps[i].Update)
		}
		for _, path := range paths {
			if digest, isPath := digests[*path]; isPath {
				*path = "/" + digest
			}
		}
	}
	locate(&s.Cluster, s.Updater.Values, s.Releases, s.Steps)
	for i := range s.Variants {
		locate(&s.Variants[i].Cluster, s.Variants[i].Updater.Values, s.Variants[i].Releases, s.Variants[i].Steps)
	}
	if file, err = s.Marshal(); err != nil {
		return "", err
	}
	digest := sha256.New()
	digest.Write(file)
	return short(digest), nil
}

func contentDigest(path string) (string, error) {
	if path == "-" {
		return "", errors.New("a campaign reads its dump many times, so it cannot be standard input: save it to a file")
	}
	info, err := os.Stat(path)
	digest := sha256.New()
	switch {
	case err != nil:
	case info.Mode().IsRegular():
		err = hashFile(digest, path)
	case info.IsDir():
		err = hashFolder(digest, path)
	default:
		err = fmt.Errorf("a campaign reads %s many times, so it must be a file or a folder", path)
	}
	return short(digest), err
}

func hashFolder(digest hash.Hash, folder string) error {
	return fs.WalkDir(os.DirFS(folder), ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil {
			return fmt.Errorf("%s: %w", folder, err)
		}
		path := filepath.Join(folder, name)
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			fmt.Fprintf(digest, "%q %d\n", name, info.Size())
			return hashFile(digest, path)
		}
		return nil
	})
}

func hashFile(digest hash.Hash, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(digest, file)
	return err
}

func short(digest hash.Hash) string { return fmt.Sprintf("%x", digest.Sum(nil)[:8]) }

// guestDigest covers the programs and their settings, but not where they are.
func guestDigest(guests []scenarios.Guest) (string, error) {
	digest := sha256.New()
	for _, guest := range guests {
		if err := hashFile(digest, guest.Program); err != nil {
			return "", fmt.Errorf("guest %q: %w", guest.Name, err)
		}
		guest.Program = ""
		fmt.Fprintf(digest, "%q %q", guest.Flags(), guest.Args)
	}
	return short(digest), nil
}
