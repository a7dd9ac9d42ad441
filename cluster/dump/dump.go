// Package dump reads a saved cluster, so that its update can be rehearsed.
//
// A dump is whatever people have: the output of `kubectl get -o yaml|json` or
// `kubectl cluster-info dump`, a folder tree of such files, an OpenShift
// must-gather, a troubleshoot.sh support bundle, a .tar, .tar.gz or .zip of any
// of these, or plain manifests. Archives are read in place. Logs and other files
// are skipped, and Secrets are never kept. A broken manifest is an error, never
// a smaller cluster. An object that no server has stored, and so has neither a
// UID nor a resource version, is held to what `kubectl apply` accepts.
//
// Real dumps are partial. What an object refers to and the dump lacks is
// assumed to exist, a missing workload is inferred from its pods, and
// [Dump.Notes] says what was assumed and what therefore cannot be checked.
//
// A dump may hold 4 GiB after unpacking, 10,000 nodes, 500,000 pods counting
// the replicas that workloads ask for, and 2,000,000 objects of up to 64 MiB,
// with 3,000,000 values nested up to 200 levels. YAML aliases may add 4 MiB to a document, plus ten
// times its size.
package dump

import (
	"errors"
	"io"
	"io/fs"
	"os"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/upsim/upsim/cluster/kube"
)

// Dump is a saved cluster, made whole.
type Dump struct {
	// Objects are in an order in which [kube.Restore] can put them into an
	// empty cluster. It does not depend on how the files were arranged.
	// Objects share parts with each other, so copy one before changing it.
	Objects []kube.Object
	// Notes say where the objects differ from what was read, and why.
	Notes []Note
	// Missing is what the dump shows that it lacks. Notes tell of it too.
	Missing []Missing
	// ServerVersion is the API server's, such as v1.34.3, or empty if the dump does not record it.
	ServerVersion string

	collected map[schema.GroupKind]bool
}

// Collected reports whether the dump shows that a kind was asked for: it has
// objects of the kind or an empty list of them, or is a snapshot that says so.
func (d *Dump) Collected(kind schema.GroupKind) bool { return d.collected[kind] }

// Note is something that a reader of the rehearsal's result should know.
type Note struct {
	// Kind is [NotChecked], [NotModelled], [Assumed] or [Input].
	Kind string
	// Subject is the kind of object or the file that the note is about.
	Subject string
	// Message says what was found, and what was made of it.
	Message string
}

// The kinds of [Note].
const (
	// NotChecked means that the dump lacks something that could change the answer.
	NotChecked = "not-checked"
	// NotModelled means that objects which bear on an update were left out.
	NotModelled = "not-modelled"
	// Assumed means that objects were added for those that the dump refers to.
	Assumed = "assumed"
	// Input means that a file was repaired or passed over.
	Input = "input"
)

// Read reads the dump in a file, folder or archive, or in stdin if path is "-".
func Read(path string, stdin io.Reader) (*Dump, error) {
	if path == "-" {
		const name = "standard input"
		if stdin == nil {
			return nil, errors.New(name + " is not available here; give the path of the dump")
		}
		return read(name, func(w *walker) error { return w.stream(name, stdin) })
	}
	return read(path, func(w *walker) error {
		file, err := os.Open(path)
		if err != nil {
			return failed(path, err)
		}
		defer file.Close()
		return w.root(path, file, func() (fs.FS, error) { return os.DirFS(path), nil })
	})
}

func read(name string, walk func(*walker) error) (*Dump, error) {
	found, err := collect(name, walk)
	if err != nil {
		return nil, err
	}
	return complete(name, found)
}
