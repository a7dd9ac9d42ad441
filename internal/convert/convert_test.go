package convert_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	kubejson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/randfill"

	"github.com/upsim/upsim/internal/convert"
	"github.com/upsim/upsim/orchestrator/api"
)

func TestConvert(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "convert")
}

var library = runtime.DefaultUnstructuredConverter

func zeroOf(typed any) any { return reflect.New(reflect.TypeOf(typed).Elem()).Interface() }

func expectSameReading(content map[string]any, prototype any) {
	GinkgoHelper()
	got, want := zeroOf(prototype), zeroOf(prototype)
	Expect(fmt.Sprint(convert.Into(content, got))).To(Equal(fmt.Sprint(library.FromUnstructured(content, want))))
	Expect(got).To(Equal(want))
}

var _ = DescribeTable("Random values convert as apimachinery has them", func(prototype any) {
	for seed := range int64(60) {
		typed := zeroOf(prototype)
		randfill.NewWithSeed(seed).NilChance(0.3).NumElements(0, 2).Funcs(
			func(q *resource.Quantity, c randfill.Continue) {
				*q = *resource.NewMilliQuantity(c.Int63n(5000), resource.DecimalSI)
			},
			func(**metav1.FieldsV1, randfill.Continue) {},
			func(**apiextensionsv1.CustomResourceValidation, randfill.Continue) {},
		).Fill(typed)
		want, err := library.ToUnstructured(typed)
		Expect(err).NotTo(HaveOccurred())
		Expect(convert.Content(typed)).To(Equal(want))
		expectSameReading(want, prototype)
	}
},
	Entry("a Deployment", &appsv1.Deployment{}), Entry("a Node", &corev1.Node{}), Entry("a Secret", &corev1.Secret{}),
	Entry("a CRD", &apiextensionsv1.CustomResourceDefinition{}),
	Entry("a ClusterVersion", &api.ClusterVersion{}), Entry("a pool", &api.MachineConfigPool{}),
)

var _ = DescribeTable("Odd content is read as apimachinery reads it", func(document string, exact bool) {
	var content map[string]any
	Expect(kubejson.Unmarshal(json.RawMessage(document), &content)).To(Succeed())
	expectSameReading(content, &corev1.Pod{})

	var pod corev1.Pod
	Expect(convert.Exactly(content, &pod)).To(Equal(exact))
	if !exact {
		Expect(pod).To(BeZero())
	}
},
	Entry("nulls and empty values", `{"metadata":{"name":"a","labels":{},"creationTimestamp":null},"spec":{"containers":[null],"volumes":[]}}`, true),
	Entry("an unknown field", `{"metadata":{"name":"a"},"spec":{"nodename":"b"}}`, false),
	Entry("a number for text", `{"metadata":{"name":"a","labels":{"b":1}}}`, false),
	Entry("a list for a mapping", `{"metadata":{"name":"a"},"spec":[]}`, false),
	Entry("a number that is too large", `{"spec":{"priority":4294967297}}`, false),
	Entry("a fraction", `{"spec":{"priority":1.5}}`, false),
	Entry("a bad time", `{"metadata":{"creationTimestamp":"noon"}}`, false),
	Entry("a bad quantity", `{"spec":{"overhead":{"cpu":"much"}}}`, false),
	Entry("a number for a quantity", `{"spec":{"overhead":{"cpu":2}}}`, false),
)
