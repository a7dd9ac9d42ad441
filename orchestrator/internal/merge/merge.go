// Package merge applies one manifest as OpenShift's cluster-version operator
// does: get the object, create it if it is absent, else merge the manifest into
// it and update it if that changed something.
//
// There is no record of earlier manifests, so each kind has a merger that knows
// field by field what to overwrite, what only to add to and what to leave. An
// updated object can therefore differ from a freshly installed one.
package merge

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"

	"github.com/upsim/upsim/internal/direct"
	"github.com/upsim/upsim/internal/fieldpath"
	"github.com/upsim/upsim/internal/seams"
	"github.com/upsim/upsim/orchestrator/payload"
)

const (
	createOnlyAnnotation = "release.openshift.io/create-only"
	// pathsInNote is how many fields the explanation of a write names.
	pathsInNote = 4
)

// Clients reach the cluster.
type Clients struct {
	Kubernetes kubernetes.Interface
	Dynamic    dynamic.Interface
	Mapper     meta.RESTMapper
}

// Options configures [Apply].
type Options struct {
	// Owner is given to a manifest that has no owner of another kind.
	Owner *metav1.OwnerReference
	Proxy Proxy
	// Seams is what [Rules] returned.
	Seams seams.Merge
	// Explain, if set, is told just before each write what made it necessary.
	// It gets the paths of fields and never their values, which may be secret.
	Explain func(string)
	// Futile, if set, keeps a write that changed nothing from being sent again.
	Futile *Memory
}

// Result is what came of applying a manifest.
type Result struct {
	// Live is the object as it was read or written, and must not be changed.
	// It is typed if its kind has a merger and client-go has its type.
	Live runtime.Object
	// Wrote is set if a write was accepted, and Changed if it had an effect.
	Wrote, Changed bool
}

type object interface {
	metav1.Object
	runtime.Object
}

// resource is what typed and dynamic clients have in common.
type resource[T object] interface {
	Get(context.Context, string, metav1.GetOptions) (T, error)
	Create(context.Context, T, metav1.CreateOptions) (T, error)
	Update(context.Context, T, metav1.UpdateOptions) (T, error)
}

// merger is one application of a manifest.
type merger struct {
	Options
	manifest *payload.Manifest
	// direct is nil unless the typed client is one.
	direct direct.Client
	// touched names fields that call for a write even if no difference shows.
	touched []string
}

// Apply creates or updates the object of a manifest. It has no health gates.
func Apply(ctx context.Context, c Clients, manifest *payload.Manifest, o Options) (Result, error) {
	return (&merger{Options: o, manifest: manifest}).dispatch(ctx, c)
}

// apply is given wanted, which makes a copy of the manifest, and merge, which
// returns the merged object and leaves the live one as it is.
func apply[T object](ctx context.Context, m *merger, client resource[T], wanted func() (T, error), merge func(live, wanted T) T) (Result, error) {
	live, err := client.Get(ctx, m.manifest.Key.Name, metav1.GetOptions{})
	absent := apierrors.IsNotFound(err)
	if err != nil && !absent {
		return Result{}, err
	}
	if !absent && (m.settled(live) || m.createOnly()) {
		return Result{Live: live}, nil
	}
	if !absent && m.futile(live) {
		m.remember(live, live)
		return Result{Live: live}, nil
	}
	want, err := wanted()
	if err != nil {
		return Result{}, err
	}
	m.addOwner(want)
	if absent {
		want.SetResourceVersion("")
		m.explain("it does not exist")
		created, err := client.Create(ctx, want, metav1.CreateOptions{})
		if err != nil {
			return Result{}, err
		}
		return Result{Live: created, Wrote: true, Changed: true}, nil
	}
	return update(ctx, m, client, live, merge(live, want))
}

func update[T object](ctx context.Context, m *merger, client resource[T], live, merged T) (Result, error) {
	paths := fieldpath.Paths(live, merged)
	if len(paths) == 0 {
		paths = m.touched
	}
	if len(paths) == 0 {
		m.remember(live, nil)
		return Result{Live: live}, nil
	}
	m.explain(describe(paths))
	written, err := client.Update(ctx, merged, metav1.UpdateOptions{})
	if err != nil {
		return Result{}, err
	}
	changed := written.GetResourceVersion() != live.GetResourceVersion()
	if !changed && !slices.ContainsFunc(paths, m.Seams.Repeat) {
		m.remember(live, live)
	}
	return Result{Live: written, Wrote: true, Changed: changed}, nil
}

func (m *merger) createOnly() bool {
	metadata, _ := m.manifest.Object.Object["metadata"].(map[string]any)
	annotations, _ := metadata["annotations"].(map[string]any)
	value, _ := annotations[createOnlyAnnotation].(string)
	return strings.EqualFold(value, "true")
}

func (m *merger) explain(note string) {
	if m.Explain != nil {
		m.Explain(note)
	}
}

// describe names the first few paths. Those of the object's own metadata go
// last, since they rarely are what a reader is looking for.
func describe(paths []string) string {
	inMetadata := func(path string) bool { return strings.HasPrefix(path, "metadata.") }
	paths = slices.Concat(
		slices.DeleteFunc(slices.Clone(paths), inMetadata),
		slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !inMetadata(path) }))
	if more := len(paths) - pathsInNote; more > 0 {
		return fmt.Sprintf("differs in %s and %d more", strings.Join(paths[:pathsInNote], ", "), more)
	}
	return "differs in " + strings.Join(paths, ", ")
}

// Delete asks for the object of a manifest to be deleted, unless that is under
// way, and reports whether it is gone. It does not wait.
func Delete(ctx context.Context, c Clients, manifest *payload.Manifest) (gone bool, err error) {
	client, err := dynamicClient(c, manifest)
	if err != nil {
		return false, err
	}
	name := manifest.Key.Name
	live, err := client.Get(ctx, name, metav1.GetOptions{})
	if err == nil && live.GetDeletionTimestamp() == nil {
		if err = client.Delete(ctx, name, metav1.DeleteOptions{}); err == nil {
			_, err = client.Get(ctx, name, metav1.GetOptions{})
		}
	}
	if apierrors.IsNotFound(err) {
		return true, nil
	}
	return false, err
}
