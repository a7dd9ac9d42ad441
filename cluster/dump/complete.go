package dump

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/manifest"
	"github.com/upsim/upsim/sim"
)

// completion makes a partial cluster whole. It owns its objects and changes them in place.
type completion struct {
	byKey map[sim.Key]kube.Object
	// byKind has those that were read in the order of their keys, then those that were added.
	byKind    map[schema.GroupKind][]kube.Object
	collected map[schema.GroupKind]bool
	// assumed names what was added, for the notes.
	assumed map[schema.GroupKind][]string
	// leftOut are the kinds that no CRD can define.
	leftOut []schema.GroupKind
	// unsized are the nodes that gave no capacity.
	unsized []string
}

func complete(name string, found *collection) (*Dump, error) {
	c := &completion{
		byKey: make(map[sim.Key]kube.Object, len(found.copies)), byKind: map[schema.GroupKind][]kube.Object{},
		collected: found.collected, assumed: map[schema.GroupKind][]string{},
	}
	var written []copyIn
	for _, key := range slices.SortedFunc(maps.Keys(found.copies), compareKeys) {
		best := found.copies[key]
		if c.put(best.object); handWritten(best.object) {
			written = append(written, best)
		}
	}
	if err := checkGroups(written); err != nil {
		return nil, err
	}
	if err := c.defineCustomKinds(name); err != nil {
		return nil, err
	}
	c.settleIdentities()
	if err := checkValues(written); err != nil {
		return nil, err
	}
	missing := c.missing(&found.coverage)
	notes := joinGaps(c.missingNotes(missing, &found.coverage), c.gaps(found.dropped))
	c.dropImages()
	c.assumeNodes()
	c.assumeClaims()
	c.inferWorkloads()
	c.assumeVolumes()
	c.assumeStorageClasses()
	c.assumePodNeeds()
	c.assumeNamespaces()
	if err := c.checkReplicas(name); err != nil {
		return nil, err
	}
	notes = slices.Concat(notes, c.assumptions(), found.notes)
	slices.SortStableFunc(notes[len(notes)-len(found.notes):], func(a, b Note) int { return cmp.Compare(a.Subject, b.Subject) })
	return &Dump{
		Objects: c.inRestoreOrder(), Notes: slices.Compact(notes), Missing: missing,
		ServerVersion: found.coverage.serverVersion, collected: c.collected,
	}, nil
}

func compareKeys(a, b sim.Key) int {
	return cmp.Or(strings.Compare(a.Group, b.Group), strings.Compare(a.Kind, b.Kind), strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.Name, b.Name))
}

func keyOf(kind schema.GroupKind, namespace, name string) sim.Key {
	return sim.Key{Group: kind.Group, Kind: kind.Kind, Namespace: namespace, Name: name}
}

func (c *completion) put(object kube.Object) {
	kind := kube.KindOf(object)
	c.byKey[kube.KeyOf(object)], c.byKind[kind] = object, append(c.byKind[kind], object)
}

func (c *completion) has(kind schema.GroupKind, namespace, name string) bool {
	return c.byKey[keyOf(kind, namespace, name)] != nil
}

func get[T kube.Object](c *completion, kind kube.Typed[T], namespace, name string) T {
	object, _ := c.byKey[keyOf(kind.GroupKind, namespace, name)].(T)
	return object
}

func all[T kube.Object](c *completion, kind kube.Typed[T]) []T {
	objects := make([]T, len(c.byKind[kind.GroupKind]))
	for i, object := range c.byKind[kind.GroupKind] {
		objects[i] = object.(T)
	}
	return objects
}

// kinds lists the kinds that have objects, in a fixed order.
func (c *completion) kinds() []schema.GroupKind {
	return slices.SortedFunc(maps.Keys(c.byKind), compareKinds)
}

func compareKinds(a, b schema.GroupKind) int { return compareKeys(keyOf(a, "", ""), keyOf(b, "", "")) }

// assume adds an object that the dump refers to and lacks.
func (c *completion) assume(kind schema.GroupKind, object kube.Object) {
	object.GetObjectKind().SetGroupVersionKind(kind.WithVersion("v1"))
	if object.GetUID() == "" {
		object.SetUID(uidFor(kube.KeyOf(object)))
	}
	c.put(object)
	c.assumed[kind] = append(c.assumed[kind], strings.TrimPrefix(object.GetNamespace()+"/"+object.GetName(), "/"))
}

func uidFor(key sim.Key) types.UID {
	sum := sha256.Sum256([]byte(key.Group + "/" + key.String()))
	return types.UID(fmt.Sprintf("%x-%x-%x-%x-%x", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16]))
}

// settleIdentities gives each object a UID of its own, and points references at
// the objects that they name. Files written by hand have no UIDs, and files
// saved minutes apart may have an owner from before and after it was replaced.
func (c *completion) settleIdentities() {
	var objects []kube.Object
	taken := make(map[types.UID]bool, len(c.byKey))
	for _, kind := range c.kinds() {
		objects = append(objects, c.byKind[kind]...)
	}
	for _, object := range objects {
		if object.GetUID() == "" || taken[object.GetUID()] {
			object.SetUID(uidFor(kube.KeyOf(object)))
		}
		taken[object.GetUID()] = true
	}
	absent := map[sim.Key]types.UID{}
	for _, object := range objects {
		owners := object.GetOwnerReferences()
		for i := range owners {
			owner := &owners[i]
			kind := manifest.Current(schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind))
			key := keyOf(kind.GroupKind(), object.GetNamespace(), owner.Name)
			if clusterScoped, _ := manifest.ClusterScoped(kind.GroupKind()); clusterScoped || c.has(kind.GroupKind(), "", owner.Name) {
				key.Namespace = ""
			}
			if present := c.byKey[key]; present != nil {
				owner.UID = present.GetUID()
			} else if uid, seen := absent[key]; seen {
				owner.UID = uid
			} else {
				if owner.UID == "" || taken[owner.UID] {
					owner.UID = uidFor(key)
				}
				absent[key], taken[owner.UID] = owner.UID, true
			}
			owner.APIVersion = kind.GroupVersion().String()
		}
		if len(owners) > 0 {
			object.SetOwnerReferences(owners)
		}
	}
	for _, volume := range all(c, kube.Volumes) {
		if ref := volume.Spec.ClaimRef; ref != nil {
			if claim := get(c, kube.Claims, ref.Namespace, ref.Name); claim != nil && claim.Spec.VolumeName == volume.Name {
				ref.UID = claim.UID
			}
		}
	}
}

// restoreOrder puts what is needed before what needs it. The zero kind stands for all others.
var restoreOrder = []schema.GroupKind{
	kube.Namespaces.GroupKind, kube.CRDs, kube.PriorityClasses.GroupKind, kube.StorageClasses.GroupKind, kube.Nodes.GroupKind,
	kube.ServiceAccounts.GroupKind, {}, kube.Volumes.GroupKind, kube.Claims.GroupKind,
	kube.CronJobs.GroupKind, kube.Deployments.GroupKind, kube.ReplicaSets.GroupKind, kube.StatefulSets.GroupKind,
	kube.DaemonSets.GroupKind, kube.Jobs.GroupKind, kube.ControllerRevisions.GroupKind, kube.Pods.GroupKind,
	kube.Budgets.GroupKind, kube.MutatingWebhooks.GroupKind, kube.ValidatingWebhooks.GroupKind,
}

func (c *completion) inRestoreOrder() []kube.Object {
	rank := func(kind schema.GroupKind) int {
		if !slices.Contains(restoreOrder, kind) {
			kind = schema.GroupKind{}
		}
		return slices.Index(restoreOrder, kind)
	}
	kinds := c.kinds()
	slices.SortStableFunc(kinds, func(a, b schema.GroupKind) int { return cmp.Compare(rank(a), rank(b)) })
	objects := make([]kube.Object, 0, len(c.byKey))
	for _, kind := range kinds {
		objects = append(objects, c.byKind[kind]...)
	}
	return objects
}
