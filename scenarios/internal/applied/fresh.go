package applied

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/fieldpath"
	"github.com/upsim/upsim/internal/manifest"
	"github.com/upsim/upsim/scenarios/internal/admin"
	"github.com/upsim/upsim/scenarios/internal/invariants"
	"github.com/upsim/upsim/sim"
)

// freshInstall is a release's objects as a server would store them new, with no controller at work.
type freshInstall struct {
	view kube.View
	// defaults has, by object, the fields that the server gave it beyond its manifest.
	defaults map[sim.Key][]string
	// pruned has those of a custom resource that its schema does not know.
	pruned map[sim.Key][]fieldpath.Difference
}

func (f *freshInstall) defaulted(key sim.Key) func(path string) bool {
	return func(path string) bool { return invariants.Under(path, f.defaults[key]...) }
}

// freshInstall works that out once. An object that cannot even be decoded is left out.
func (u *Updater) freshInstall(r *release) *freshInstall {
	if r.fresh != nil {
		return r.fresh
	}
	r.fresh = &freshInstall{view: cluster.ViewOf(nil), defaults: map[sim.Key][]string{}, pruned: map[sim.Key][]fieldpath.Difference{}}
	kernel := sim.New(sim.Options{})
	defer kernel.Close()
	empty, err := cluster.New(kernel, cluster.Options{APIOnly: true, NoWebhooks: true})
	if err != nil {
		panic(err) // it is in memory, and has been given nothing
	}
	defer empty.Close()
	// What fails here leaves an object out, or has failed in the run itself.
	for _, definition := range u.view.List(kube.CRDs, "") {
		_, _ = admin.Send(empty, kube.Restore, definition, "")
	}
	var objects []kube.Object
	for _, key := range r.keys {
		written := asWritten(r.manifests[key].Object, key)
		if key.Namespace != "" && kube.Namespaces.Get(empty.View(), "", key.Namespace) == nil {
			_ = admin.CreateNamespace(empty, key.Namespace)
		}
		stored, err := empty.Write(kube.Request{Verb: kube.Restore, Object: written, DryRun: true})
		if err != nil {
			continue
		}
		objects = append(objects, stored)
		for _, d := range fieldpath.Diff(invariants.Essence(written), invariants.Essence(stored)) {
			switch _, builtIn := manifest.ClusterScoped(invariants.KindOf(key)); {
			case d.New == "" && !builtIn && d.Old != "null" && !invariants.Under(d.Path, "metadata"):
				r.fresh.pruned[key] = append(r.fresh.pruned[key], fieldpath.Difference{Path: d.Path, New: d.Old})
			case d.Old == "" || d.Old == "0" || d.Old == "{}":
				r.fresh.defaults[key] = append(r.fresh.defaults[key], d.Path)
			}
		}
	}
	r.fresh.view = cluster.ViewOf(objects)
	return r.fresh
}

// asWritten is a manifest in the form that the store keeps, with no defaults.
func asWritten(object *unstructured.Unstructured, key sim.Key) kube.Object {
	written := typedOf(object)
	if secret, ok := written.(*corev1.Secret); ok && len(secret.StringData) > 0 {
		if secret.Data == nil {
			secret.Data = map[string][]byte{}
		}
		for name, value := range secret.StringData { // any order
			secret.Data[name] = []byte(value)
		}
		secret.StringData = nil
	} else if written == nil {
		content := maps.Clone(manifest.Convert(object).Object)
		metadata, _ := content["metadata"].(map[string]any)
		content["metadata"] = maps.Clone(metadata)
		written = &unstructured.Unstructured{Object: content}
	}
	written.SetNamespace(key.Namespace)
	return written
}
