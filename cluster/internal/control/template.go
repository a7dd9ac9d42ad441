package control

import (
	"encoding/json"
	"fmt"
	"hash/fnv"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/upsim/upsim/cluster/kube"
)

// Fingerprint stands for a pod template. It is made from JSON, which is the
// same on every back end, as nil and empty lists in memory are not.
type Fingerprint uint64

// TemplateJSON is the canonical form of a template.
func TemplateJSON(template *corev1.PodTemplateSpec) []byte {
	data, err := json.Marshal(template)
	if err != nil {
		panic(fmt.Sprintf("a stored pod template does not encode: %v", err))
	}
	return data
}

// FingerprintOf hashes a template.
func FingerprintOf(template *corev1.PodTemplateSpec) Fingerprint {
	hash := fnv.New64a()
	hash.Write(TemplateJSON(template))
	return Fingerprint(hash.Sum64())
}

// Hash is the suffix of the name under which the template is stored.
func (f Fingerprint) Hash(collisions int32) string {
	return rand.SafeEncodeString(strconv.FormatUint(uint64(uint32(f>>32)^uint32(f)+uint32(collisions)), 10))
}

// Memo keeps a value that is costly to work out, for one generation of each object.
type Memo[T kube.Object, V any] struct {
	compute func(T) V
	values  map[types.UID]memoized[V]
}

type memoized[V any] struct {
	generation int64
	value      V
}

// NewMemo returns a memo that forgets the objects of the kind as they go.
func NewMemo[T kube.Object, V any](env *Env, kind schema.GroupKind, compute func(T) V) *Memo[T, V] {
	m := &Memo[T, V]{compute: compute, values: map[types.UID]memoized[V]{}}
	env.View.Watch(kind, func(change kube.Change) {
		if change.New == nil {
			delete(m.values, change.Old.GetUID())
		}
	})
	return m
}

// Of returns the value for an object.
func (m *Memo[T, V]) Of(object T) V {
	if known, ok := m.values[object.GetUID()]; ok && known.generation == object.GetGeneration() {
		return known.value
	}
	value := m.compute(object)
	m.Set(object, value)
	return value
}

// Set supplies a value that the caller already has.
func (m *Memo[T, V]) Set(object T, value V) {
	m.values[object.GetUID()] = memoized[V]{object.GetGeneration(), value}
}

// Scaled resolves a number or percentage. Nil counts as zero, and so does what
// validation would have refused.
func Scaled(limit *intstr.IntOrString, total int32, roundUp bool) int32 {
	if limit == nil {
		return 0
	}
	value, _ := intstr.GetScaledValueFromIntOrPercent(limit, int(total), roundUp)
	return int32(value)
}
