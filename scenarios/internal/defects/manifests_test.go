package defects

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upsim/upsim/internal/manifest"
)

const protectedPair = `
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: any, namespace: shop}
spec:
  replicas: 2
  template:
    metadata: {labels: {app: any}}
    spec: {affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: host}]}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: budget, namespace: shop}
spec: {minAvailable: 1, selector: {matchLabels: {app: any}}}
`

func TestUnprotectedPrometheus(t *testing.T) {
	g := NewWithT(t)
	parse := func(text string) (objects []*unstructured.Unstructured) {
		documents, _, err := manifest.Parse("test", []byte(text))
		g.Expect(err).NotTo(HaveOccurred())
		for _, document := range documents {
			objects = append(objects, document.Object)
		}
		return objects
	}

	input := parse(protectedPair)
	g.Expect(unprotect(input, input[0])).To(Equal(parse(strings.Replace(protectedPair,
		requiredTerms+": [{topologyKey: host}]", preferredTerms+": [{weight: 100, podAffinityTerm: {topologyKey: host}}]", 1))[0]))
	g.Expect(unprotect(input, input[1])).To(BeNil())
	g.Expect(input).To(Equal(parse(protectedPair)), "the input must not change")

	for _, nearMiss := range [][2]string{
		{"replicas: 2", "replicas: 3"},
		{"replicas: 2", "replicas: two"},
		{"kind: StatefulSet", "kind: Deployment"},
		{"podAntiAffinity", "podAffinity"},
		{"matchLabels: {app: any}", "matchLabels: {app: other}"},
		{"name: budget, namespace: shop", "name: budget, namespace: other"},
	} {
		input := parse(strings.Replace(protectedPair, nearMiss[0], nearMiss[1], 1))
		for _, object := range input {
			g.Expect(unprotect(input, object)).To(BeIdenticalTo(object), nearMiss[1])
		}
	}
}
