package memory_test

import (
	"math/rand/v2"
	"reflect"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/randfill"

	"github.com/upsim/upsim/cluster/internal/kinds"
	"github.com/upsim/upsim/cluster/internal/memory"
	"github.com/upsim/upsim/cluster/kube"
)

func TestMemory(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Memory")
}

// sparse returns a random object in which many fields are unset, and many of those have a default.
func sparse(kind *kinds.Kind, seed int64) kube.Object {
	object := kind.New()
	randfill.NewWithSeed(seed).NilChance(0.4).NumElements(0, 2).MaxDepth(20).Funcs(
		func(number *int32, c randfill.Continue) { *number = c.Int31n(2) },
		func(q *resource.Quantity, c randfill.Continue) {
			*q = *resource.NewScaledQuantity(c.Int63n(5000), resource.Micro)
		},
		func(source *corev1.VolumeSource, c randfill.Continue) {
			sources := []any{&source.Secret, &source.ConfigMap, &source.HostPath, &source.DownwardAPI, &source.Ephemeral, &source.Projected}
			c.Fill(sources[c.Intn(len(sources))])
		},
		func(**metav1.FieldsV1, randfill.Continue) {},
		func(*runtime.RawExtension, randfill.Continue) {},
	).Fill(object)
	thin(reflect.ValueOf(object), rand.New(rand.NewPCG(uint64(seed), 0)))
	return object
}

// thin gives each text, of whatever type, a value that defaults depend on.
func thin(value reflect.Value, random *rand.Rand) {
	switch words := []string{"", "", "RollingUpdate", "User", "ClientIP"}; {
	case value.Kind() == reflect.String && value.CanSet():
		value.SetString(words[random.IntN(len(words))])
	case value.Kind() == reflect.Pointer:
		thin(value.Elem(), random)
	case value.Kind() == reflect.Slice:
		for i := range value.Len() {
			thin(value.Index(i), random)
		}
	case value.Kind() == reflect.Struct:
		for i := range value.NumField() {
			thin(value.Field(i), random)
		}
	}
}

var _ = Describe("Defaults", func() {
	var catalog kinds.Catalog

	It("are never written into the object that was sent", func() {
		for _, kind := range catalog.All() {
			for seed := int64(0); kind.Typed() && seed < 100; seed++ {
				sent := sparse(kind, seed)
				Expect(memory.Decode(kind, sent)).NotTo(BeNil())
				Expect(sent).To(Equal(sparse(kind, seed)), "%s of seed %d", kind.Kind, seed)
			}
		}
	})

	It("leave the parts that lack none shared", func() {
		sent := &corev1.Pod{Spec: corev1.PodSpec{Affinity: &corev1.Affinity{}, Containers: []corev1.Container{{
			Env: []corev1.EnvVar{{Name: "MODE"}}, Ports: []corev1.ContainerPort{{ContainerPort: 80}},
		}}}}
		decoded, err := memory.Decode(catalog.Versions(kube.Pods.GroupKind)[0], sent)
		Expect(err).NotTo(HaveOccurred())
		spec := decoded.(*corev1.Pod).Spec
		Expect(spec.Containers[0].Ports[0].Protocol).To(Equal(corev1.ProtocolTCP))
		Expect(&spec.Containers[0].Env[0]).To(BeIdenticalTo(&sent.Spec.Containers[0].Env[0]))
		Expect(spec.Affinity).To(BeIdenticalTo(sent.Spec.Affinity))
	})
})
