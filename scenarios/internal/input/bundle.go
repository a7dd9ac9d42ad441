package input

import (
	"bytes"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/upsim/upsim/internal/manifest"
)

// largestFile is far above any release's.
const largestFile = 256 << 20

// Bundle is a release as Helm or kubectl is given it.
type Bundle struct {
	// Name is what the scenario calls it, and Chart the path of a chart, which has no Documents.
	Name, Chart string
	Documents   []Document
	// Rendered is set if Helm printed the documents. Release and Namespace are then what it printed around them.
	Rendered           bool
	Release, Namespace string
	Set                []string
	Warnings           []string
}

// Document is one manifest, as it was written.
type Document struct {
	manifest.Document
	// Source is the template or file that it is from.
	Source string
}

// Kustomize builds the kustomization in a folder.
type Kustomize func(folder string) ([]byte, error)

func hasAny(folder string, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		_, err := os.Stat(filepath.Join(folder, name))
		return err == nil
	})
}

var kustomizationFiles = []string{"kustomization.yaml", "kustomization.yml", "Kustomization"}

func readBundle(path string, kustomize Kustomize) (*Bundle, error) {
	b := &Bundle{}
	if path == "-" {
		return b, b.read("standard input", os.Stdin)
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, manifest.Errorf(path, 0, "no such file or folder; give a chart, a kustomization, a release payload, or a file or folder of manifests")
	}
	if name := filepath.Base(path); name == "Chart.yaml" || slices.Contains(kustomizationFiles, name) {
		return readBundle(filepath.Dir(path), kustomize)
	}
	switch {
	case hasAny(path, "Chart.yaml"), strings.HasSuffix(path, ".tgz"), strings.HasSuffix(path, ".tar.gz"):
		b.Chart = path
		return b, nil
	case hasAny(path, kustomizationFiles...):
		text, err := kustomize(path)
		if err != nil {
			return nil, manifest.Errorf(path, 0, "%v", err)
		}
		return b, b.read(path, bytes.NewReader(text))
	case !info.IsDir():
		return b, b.readFile(path)
	}
	return b, b.readFolder(path)
}

// readFolder goes into subfolders too, which `helm template --output-dir` makes.
func (b *Bundle) readFolder(folder string) error {
	return fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		path, hidden := filepath.Join(folder, name), name != "." && strings.HasPrefix(filepath.Base(name), ".")
		switch {
		case err != nil:
			return manifest.Errorf(path, 0, "%v", err)
		case hidden && entry.IsDir():
			return fs.SkipDir
		case entry.Name() == "Chart.yaml" || slices.Contains(kustomizationFiles, entry.Name()):
			return manifest.Errorf(path, 0, "this belongs to a chart or a kustomization; give its own folder")
		case !hidden && !entry.IsDir() && slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(name)):
			return b.readFile(path)
		}
		return nil
	})
}

func (b *Bundle) readFile(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return b.read(path, file)
}

func (b *Bundle) read(name string, from io.Reader) error {
	data, err := io.ReadAll(io.LimitReader(from, largestFile+1))
	if err != nil {
		return manifest.Errorf(name, 0, "%v", err)
	} else if len(data) > largestFile {
		return manifest.Errorf(name, 0, "the file is larger than the limit of %d MiB", largestFile>>20)
	}
	if data, err = manifest.Text(name, data); err != nil {
		return err
	}
	lines := b.withoutHelmsWords(strings.Split(string(data), "\n"))
	documents, warnings, err := manifest.ParseAsWritten(name, []byte(strings.Join(lines, "\n")))
	source, read := filepath.Base(name), 0
	for _, document := range documents {
		for ; read < min(document.Line, len(lines)); read++ {
			if template, named := strings.CutPrefix(lines[read], sourceComment); named {
				source, b.Rendered = template, true
			}
		}
		b.Rendered = b.Rendered || document.Object.GetAnnotations()["helm.sh/hook"] != ""
		b.Documents = append(b.Documents, Document{document, source})
	}
	b.Warnings = append(b.Warnings, warnings...)
	return err
}
