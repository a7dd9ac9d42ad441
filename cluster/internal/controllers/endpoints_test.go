package controllers_test

import (
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/cluster/kube"
)

// endpoints describes each endpoint of a Service as "pod:port ready".
func (w *world) endpoints(service string) (all []string) {
	for _, slice := range kube.EndpointSlices.Select(w.View(), shop, &metav1.LabelSelector{MatchLabels: map[string]string{discoveryv1.LabelServiceName: service}}) {
		ports := ""
		for _, port := range slice.Ports {
			ports += fmt.Sprint(":", *port.Port)
		}
		for _, endpoint := range slice.Endpoints {
			all = append(all, fmt.Sprint(endpoint.TargetRef.Name, ports, " ", *endpoint.Conditions.Ready))
		}
	}
	return all
}

var _ = Describe("The endpoints of a Service", func() {
	var w *world
	BeforeEach(func() { w = newWorld(3) })

	It("resolve a named port for each pod, to the first container that has it", func() {
		for i, ports := range [][]corev1.ContainerPort{
			{{Name: "http", ContainerPort: 8080}, {Name: "http", ContainerPort: 9090}},
			{{Name: "http", ContainerPort: 8080, Protocol: corev1.ProtocolUDP}, {Name: "http", ContainerPort: 9090}},
			{{Name: "renamed", ContainerPort: 8080}},
		} {
			pod := barePod(fmt.Sprint("pod-", i), "web")
			pod.Spec.Containers = nil
			for j := range ports {
				pod.Spec.Containers = append(pod.Spec.Containers, corev1.Container{Name: fmt.Sprint("c", j), Image: "v1", Ports: ports[j : j+1]})
			}
			w.create(pod)
		}
		w.create(service("web", "http"))
		w.settle()
		Expect(w.endpoints("web")).To(ConsistOf("pod-0:8080 true", "pod-1:9090 true", "pod-2 true"))
		edit(w, kube.Services, shop, "web", func(service *corev1.Service) { service.Spec.Ports[0].TargetPort = *limit("70") })
		w.settle()
		Expect(w.endpoints("web")).To(ConsistOf("pod-0:70 true", "pod-1:70 true", "pod-2:70 true"))
		Expect(kube.EndpointSlices.List(w.View(), shop)).To(HaveLen(1))
	})

	It("follow a pod through its life", func() {
		w.create(service("web", "80"))
		pod := w.create(barePod("a", "web"))
		w.settle()
		heal := w.breakImage("v1", cluster.PodNeverReady)
		w.settle()
		Expect(w.endpoints("web")).To(ConsistOf("a:80 false"))
		heal()
		w.remove(kube.EndpointSlices.List(w.View(), shop)[0], metav1.DeletePropagationBackground)
		w.settle()
		Expect(w.endpoints("web")).To(ConsistOf("a:80 true"))
		w.remove(pod, metav1.DeletePropagationBackground)
		w.run(100 * time.Millisecond)
		Expect(w.endpoints("web")).To(ConsistOf("a:80 false"))
		w.settle()
		Expect(kube.EndpointSlices.List(w.View(), shop)).To(ConsistOf(HaveField("Endpoints", BeEmpty())))
	})

	It("are split into slices, of which a change writes only one", func() {
		w.create(service("web", "80"))
		w.create(deployment("web", 150, "1", "0"))
		w.settle()
		Expect(kube.EndpointSlices.List(w.View(), shop)).To(ConsistOf(HaveField("Endpoints", HaveLen(100)), HaveField("Endpoints", HaveLen(50))))
		mark := w.mark()
		Expect(w.Restart("endpoints-controller", time.Second)).To(Succeed())
		w.settle()
		edit(w, kube.Deployments, shop, "web", func(d *appsv1.Deployment) { d.Spec.Replicas = new(int32(149)) })
		w.run(100 * time.Millisecond)
		Expect(w.since(mark, "", "EndpointSlice")).To(HaveLen(1))
	})
})
