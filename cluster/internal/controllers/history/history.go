// Package history keeps the pod templates of StatefulSets and DaemonSets as
// ControllerRevisions.
package history

import (
	"cmp"
	"encoding/json"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/cluster/internal/control"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/seams"
	"github.com/upsim/upsim/sim"
)

// longestPrefix leaves room for the hash in a revision's name.
const longestPrefix = 223

// Keeper keeps the revisions of all workloads of one kind.
type Keeper struct {
	env       *control.Env
	seams     seams.Cluster
	hashLabel string
	revisions *control.Dependents[*appsv1.ControllerRevision]
	wanted    *control.Memo[kube.Object, control.Fingerprint]
	held      *control.Memo[*appsv1.ControllerRevision, control.Fingerprint]
}

// NewKeeper labels each revision with its hash under hashLabel, and calls wake
// for a workload whose revisions change.
func NewKeeper(env *control.Env, owners schema.GroupKind, hashLabel string, decisions seams.Cluster, wake func(types.NamespacedName)) *Keeper {
	return &Keeper{
		env: env, seams: WithDefaults(decisions), hashLabel: hashLabel,
		revisions: control.WatchDependents(env, kube.ControllerRevisions, owners, nil, wake),
		wanted: control.NewMemo(env, owners, func(owner kube.Object) control.Fingerprint {
			return control.FingerprintOf(kube.TemplateOf(owner))
		}),
		held: control.NewMemo(env, kube.ControllerRevisions.GroupKind, func(revision *appsv1.ControllerRevision) control.Fingerprint {
			return control.FingerprintOf(Template(revision))
		}),
	}
}

// WithDefaults gives every seam that no defect replaces its reference.
func WithDefaults(decisions seams.Cluster) seams.Cluster {
	return seams.Or(decisions, seams.Cluster{
		SortRevisions: sortRevisions,
		ReuseRevision: func(holdsTemplate func() (bool, error)) (bool, error) { return holdsTemplate() },
		Resync:        func(func(time.Duration)) {},
	})
}

// sortRevisions breaks ties, so that of twins the same one is always last.
func sortRevisions(revisions []*appsv1.ControllerRevision, _ *rand.Rand) {
	slices.SortFunc(revisions, func(a, b *appsv1.ControllerRevision) int {
		return cmp.Or(cmp.Compare(a.Revision, b.Revision), control.OldestFirst(a, b))
	})
}

// Template returns what a revision holds, or nil if its data is no template.
func Template(revision *appsv1.ControllerRevision) *corev1.PodTemplateSpec {
	var patch struct {
		Spec struct {
			Template *corev1.PodTemplateSpec `json:"template"`
		} `json:"spec"`
	}
	if json.Unmarshal(revision.Data.Raw, &patch) != nil {
		return nil
	}
	return patch.Spec.Template
}

// History is the revisions of one workload, as one sync found them.
type History struct {
	// Update is the revision that holds the workload's template.
	Update *appsv1.ControllerRevision
	// Collisions is the count to keep in the workload's status.
	Collisions *int32

	keeper *Keeper
	owner  kube.Object
	wanted control.Fingerprint
	listed []*appsv1.ControllerRevision
}

// Resolve finds or makes the revision that holds a workload's template.
//
// If none is found, vouched may name one that is known to have held it, or
// return "". That is how the pods of an imported workload are kept when its
// revisions were not imported, or were written with other defaults.
func (k *Keeper) Resolve(owner kube.Object, collisions *int32, vouched func() string) (*History, error) {
	listed, err := k.revisions.Claim(owner, nil)
	if err != nil {
		return nil, err
	}
	k.seams.SortRevisions(listed, k.env.Rand())
	h := &History{Collisions: collisions, keeper: k, owner: owner, wanted: k.wanted.Of(owner), listed: listed}
	next := int64(1)
	if len(listed) > 0 {
		next = listed[len(listed)-1].Revision + 1
	}
	for _, revision := range slices.Backward(listed) {
		if k.held.Of(revision) == h.wanted {
			return h, h.promote(revision, next)
		}
	}
	name := vouched()
	if revision := h.listedAs(name); revision != nil {
		k.held.Set(revision, h.wanted)
		return h, h.promote(revision, next)
	}
	return h, h.create(name, next)
}

// promote makes a revision the newest, as after a rollback.
func (h *History) promote(revision *appsv1.ControllerRevision, next int64) (err error) {
	h.Update = revision
	if revision == h.listed[len(h.listed)-1] {
		return nil
	}
	// The listing may be too old to show that this was done already.
	if h.Update, err = h.read(revision.Name); err != nil || h.Update.Revision >= next {
		return err
	}
	renumbered := *h.Update
	renumbered.Revision = next
	h.Update, err = control.Send(h.keeper.env, kube.Update, &renumbered, "holds the template again")
	return err
}

// create stores the template under the given name, or else under its hash.
func (h *History) create(name string, number int64) error {
	k, template := h.keeper, kube.TemplateOf(h.owner)
	data := slices.Concat([]byte(`{"spec":{"template":{"$patch":"replace",`), control.TemplateJSON(template)[1:], []byte(`}}`))
	for ; ; name = "" {
		if name == "" {
			name = Name(h.owner, h.wanted.Hash(ptr.Deref(h.Collisions, 0)))
		}
		created, err := control.Send(k.env, kube.Create, &appsv1.ControllerRevision{
			TypeMeta: metav1.TypeMeta{APIVersion: "apps/v1", Kind: kube.ControllerRevisions.Kind},
			ObjectMeta: metav1.ObjectMeta{
				Namespace: h.owner.GetNamespace(), Name: name, OwnerReferences: control.ControlledBy(h.owner),
				Labels: control.With(template.Labels, k.hashLabel, strings.TrimPrefix(name, Name(h.owner, ""))),
			},
			Data: runtime.RawExtension{Raw: data}, Revision: number,
		}, "stores the template of "+h.owner.GetName())
		if err == nil {
			k.held.Set(created, h.wanted)
			h.Update = created
		}
		if !apierrors.IsAlreadyExists(err) {
			return err
		}
		reuse, err := k.seams.ReuseRevision(func() (holds bool, err error) {
			h.Update, err = h.read(name)
			return err == nil && k.held.Of(h.Update) == h.wanted, err
		})
		if reuse || err != nil {
			return err
		}
		h.Collisions = ptr.To(ptr.Deref(h.Collisions, 0) + 1)
	}
}

// Name is the name of a workload's revision of that hash.
func Name(owner kube.Object, hash string) string {
	return owner.GetName()[:min(len(owner.GetName()), longestPrefix)] + "-" + hash
}

// Named returns a revision even if the view lacks it, and nil if there is none.
func (h *History) Named(name string) (*appsv1.ControllerRevision, error) {
	if revision := h.listedAs(name); revision != nil || name == "" {
		return revision, nil
	}
	revision, err := h.read(name)
	return revision, control.IgnoreNotFound(err)
}

func (h *History) listedAs(name string) *appsv1.ControllerRevision {
	for _, revision := range h.listed {
		if revision.Name == name {
			return revision
		}
	}
	return nil
}

func (h *History) read(name string) (*appsv1.ControllerRevision, error) {
	kind := kube.ControllerRevisions
	object, err := h.keeper.env.API.Read(sim.Key{Group: kind.Group, Kind: kind.Kind, Namespace: h.owner.GetNamespace(), Name: name})
	revision, _ := object.(*appsv1.ControllerRevision)
	return revision, err
}

// Hashes returns the hash of the update revision, then those of its twins.
func (h *History) Hashes() []string {
	hashes := []string{h.Hash(h.Update)}
	for _, revision := range h.listed {
		if revision.Name != h.Update.Name && h.keeper.held.Of(revision) == h.wanted {
			hashes = append(hashes, h.Hash(revision))
		}
	}
	return hashes
}

// Hash returns the hash of a revision.
func (h *History) Hash(revision *appsv1.ControllerRevision) string {
	if hash := revision.Labels[h.keeper.hashLabel]; hash != "" {
		return hash
	}
	return strings.TrimPrefix(revision.Name, Name(h.owner, ""))
}

// Prune deletes the lowest revisions that are not in use, down to the limit.
func (h *History) Prune(limit *int32, used func(*appsv1.ControllerRevision) bool) error {
	keep := max(0, int(ptr.Deref(limit, 10)))
	if len(h.listed) <= keep {
		return nil
	}
	unused := slices.DeleteFunc(slices.Clone(h.listed), func(revision *appsv1.ControllerRevision) bool {
		// One that is gone already must not count, or too many would go.
		live := kube.ControllerRevisions.Get(h.keeper.env.Live, revision.Namespace, revision.Name)
		return live == nil || live.DeletionTimestamp != nil || revision.Name == h.Update.Name || used(revision)
	})
	for _, revision := range unused[:max(0, len(unused)-keep)] {
		if err := h.keeper.env.Remove(revision, "beyond the revision history limit"); err != nil {
			return err
		}
	}
	return nil
}

// NewestLabel returns the controller-revision-hash of a workload's newest pod.
// Pods older than the workload were adopted, and say nothing of its template.
func NewestLabel(pods []*corev1.Pod, owner kube.Object) string {
	if len(pods) == 0 {
		return ""
	}
	newest := slices.MaxFunc(pods, control.OldestFirst)
	if newest.CreationTimestamp.Time.Before(owner.GetCreationTimestamp().Time) {
		return ""
	}
	return newest.Labels[appsv1.ControllerRevisionHashLabelKey]
}
