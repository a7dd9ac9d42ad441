package payload

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/upsim/upsim/internal/manifest"
)

// Load reads the release in a folder or file. An error names the file, and the
// line where there is one.
func Load(path string, options Options) (*Release, error) {
	if path == "" {
		return nil, errors.New("the path of the release is empty")
	}
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		folder, name := filepath.Dir(path), filepath.Base(path)
		return tree{os.DirFS(folder), folder}.load(name, options)
	}
	return tree{os.DirFS(path), path}.load(".", options)
}

// loader holds what the files of one release share. They only read it.
type loader struct {
	tree
	layout
	options Options
	version string
	data    templateData
}

// loadedFile is what came of one file.
type loadedFile struct {
	manifests []*Manifest
	warnings  []string
	// objects counts those that the filters dropped too.
	objects      int
	namesProfile bool
	err          error
}

func (t tree) load(root string, options Options) (*Release, error) {
	if err := options.check(); err != nil {
		return nil, err
	}
	l, err := t.newLoader(root, options)
	if err != nil {
		return nil, err
	}
	release := &Release{Version: l.version, Image: l.data.ReleaseImage, Plain: l.metadata == ""}
	profiles, objects := false, 0
	for _, file := range l.parseAll() {
		if file.err != nil {
			return nil, file.err
		}
		release.Manifests = append(release.Manifests, file.manifests...)
		release.Warnings = append(release.Warnings, file.warnings...)
		profiles, objects = profiles || file.namesProfile, objects+file.objects
	}
	if profiles && !release.Plain {
		release.Manifests = slices.DeleteFunc(release.Manifests, func(m *Manifest) bool { return !options.inProfile(m.Object) })
	}
	switch {
	case objects == 0:
		return nil, t.errorf(root, "the release is empty; it needs Kubernetes objects in .yaml, .yml or .json files")
	case len(release.Manifests) == 0:
		return nil, t.errorf(root, "the release is empty: none of its %d objects is for the profile %s and the feature set %s", objects, options.profile(), options.featureSet())
	}
	shown := map[string]string{}
	for _, source := range l.sources {
		shown[source.name] = t.show(source.path)
	}
	if err := release.finish(shown); err != nil {
		return nil, err
	}
	return release, nil
}

func (t tree) newLoader(root string, options Options) (l *loader, err error) {
	l = &loader{tree: t, options: options, data: templateData{ClusterProfile: options.profile()}}
	if l.layout, err = t.findLayout(root); err != nil {
		return nil, err
	}
	// Templates need the image, so it comes from the text and not from the objects.
	digest := crc32.NewIEEE()
	for i := range l.sources {
		source := &l.sources[i]
		if source.text, err = t.readText(source.path); err != nil {
			return nil, err
		}
		digest.Write([]byte(source.name))
		digest.Write(source.text)
	}
	if l.metadata == "" {
		return l, nil
	}
	if l.version, err = t.readVersion(l.metadata); err != nil {
		return nil, err
	}
	l.data.ReleaseImage = imageOf(l.version, digest.Sum32())
	l.data.Images, err = t.readImages(l.metadata, l.version)
	return l, err
}

// parseAll starts with the largest files, so that no core is left alone with one at the end.
func (l *loader) parseAll() []loadedFile {
	files := make([]loadedFile, len(l.sources))
	order := make([]int, len(files))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(len(l.sources[b].text), len(l.sources[a].text)) })
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, i := range order {
		group.Go(func() error {
			files[i] = l.parse(l.sources[i])
			l.sources[i].text = nil
			return nil
		})
	}
	_ = group.Wait() // Each file keeps its own error, so that the first in load order is reported.
	return files
}

func (l *loader) parse(source source) (file loadedFile) {
	shown, text := l.show(source.path), source.text
	if source.templated {
		switch rendered, err := render(source.name, text, l.data); {
		case err == nil:
			text = rendered
		case l.flat:
			// A flat folder may hold the file already rendered.
		case errors.Is(err, errTemplateLoop):
			return loadedFile{err: l.errorf(source.path, "%v", err)}
		default:
			return loadedFile{warnings: []string{fmt.Sprintf("%s: skipped, since it does not render: %v", shown, err)}}
		}
	}
	docs, warnings, err := manifest.Parse(shown, text)
	file = loadedFile{warnings: warnings, objects: len(docs), err: err}
	for _, doc := range docs {
		file.namesProfile = file.namesProfile || namesProfile(doc.Object)
		if l.options.admits(doc.Object, l.version) {
			file.manifests = append(file.manifests, &Manifest{File: source.name, Line: doc.Line, Object: doc.Object})
		}
	}
	return file
}
