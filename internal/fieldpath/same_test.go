package fieldpath_test

import (
	"reflect"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/randfill"

	"github.com/upsim/upsim/internal/fieldpath"
)

// eachChange makes every change of one value that there is to make, and undoes it after the visit.
func eachChange(value reflect.Value, visit func()) {
	try := func(other reflect.Value) {
		was := reflect.New(value.Type()).Elem()
		was.Set(value)
		value.Set(other.Convert(value.Type()))
		visit()
		value.Set(was)
	}
	try(reflect.Zero(value.Type()))
	switch value.Kind() {
	case reflect.String:
		try(reflect.ValueOf(value.String() + "x"))
	case reflect.Uint8:
		try(reflect.ValueOf(value.Uint() + 1))
	case reflect.Pointer:
		if !value.IsNil() {
			eachChange(value.Elem(), visit)
		}
	case reflect.Slice:
		for i := range value.Len() {
			try(value.Slice(0, i))
			eachChange(value.Index(i), visit)
		}
	case reflect.Map:
		for _, key := range value.MapKeys() {
			was := value.MapIndex(key)
			value.SetMapIndex(key, reflect.Zero(was.Type()))
			visit()
			value.SetMapIndex(key, was)
		}
	case reflect.Struct:
		for field, member := range value.Fields() {
			if field.IsExported() {
				eachChange(member, visit)
			}
		}
	}
}

var _ = Describe("Same", func() {
	DescribeTable("agrees with apimachinery on each single change to a random object", func(prototype runtime.Object) {
		differing := 0
		for seed := range int64(8) {
			original := prototype.DeepCopyObject()
			randfill.NewWithSeed(seed).NilChance(0.2).NumElements(0, 2).MaxDepth(12).Funcs(
				func(q *resource.Quantity, c randfill.Continue) {
					*q = *resource.NewMilliQuantity(c.Int63n(5000), resource.DecimalSI)
				},
				func(**metav1.FieldsV1, randfill.Continue) {},
				func(**apiextensionsv1.JSON, randfill.Continue) {},
			).Fill(original)
			changed := original.DeepCopyObject()
			eachChange(reflect.ValueOf(changed).Elem(), func() {
				same := equality.Semantic.DeepEqual(original, changed)
				Expect(fieldpath.SameValues(reflect.ValueOf(original), reflect.ValueOf(changed))).To(Equal(same))
				if !same {
					differing++
				}
			})
		}
		Expect(differing).To(BeNumerically(">", 50))
	},
		Entry("a Deployment", &appsv1.Deployment{}), Entry("a Node", &corev1.Node{}), Entry("a Secret", &corev1.Secret{}),
		Entry("a CRD, whose type contains itself", &apiextensionsv1.CustomResourceDefinition{}),
	)

	It("compares quantities by value, and times to the second", func() {
		Expect(fieldpath.Same(new(resource.MustParse("1Ki")), new(resource.MustParse("1024")))).To(BeTrue())
		Expect(fieldpath.Same(new(metav1.Unix(5, 0)), new(metav1.Unix(5, int64(time.Millisecond))))).To(BeTrue())
		Expect(fieldpath.Same(new(metav1.Unix(5, 0)), new(metav1.Unix(6, 0)))).To(BeFalse())
	})
})
