package cluster_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/cluster/kube"
)

// writer returns a function that writes to a new cluster, and lets its time pass.
func writer(b *testing.B) (*cluster.Cluster, func(kube.Request) kube.Object) {
	kernel, c := apiOnly(b)
	return c, func(request kube.Request) kube.Object {
		object, err := c.Write(request)
		if err != nil || kernel.Run(time.Millisecond) != nil {
			b.Fatal(err)
		}
		return object
	}
}

func storedTemplate(write func(kube.Request) kube.Object) corev1.PodTemplateSpec {
	return write(kube.Request{Verb: kube.Create, Kind: kube.Deployments.GroupKind, Object: webDeployment()}).(*appsv1.Deployment).Spec.Template
}

func BenchmarkAPIStart(b *testing.B) {
	for b.Loop() {
		apiOnly(b)
	}
}

func BenchmarkAPIPodStatus(b *testing.B) {
	_, write := writer(b)
	pod := write(kube.Request{Verb: kube.Create, Kind: kube.Pods.GroupKind, Object: webPod("a", "n1")})
	for i := 0; b.Loop(); i++ {
		next := *pod.(*corev1.Pod)
		next.Status.Phase = [...]corev1.PodPhase{corev1.PodRunning, corev1.PodPending}[i%2]
		pod = write(kube.Request{Verb: kube.UpdateStatus, Object: &next})
	}
}

func BenchmarkAPIPodCreateBindDelete(b *testing.B) {
	_, write := writer(b)
	template, pods := storedTemplate(write), kube.Pods.GroupKind
	for b.Loop() {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "default", GenerateName: "web-", Labels: template.Labels}, Spec: template.Spec}
		name := write(kube.Request{Verb: kube.Create, Kind: pods, Object: pod}).GetName()
		write(kube.Request{Verb: kube.Bind, Kind: pods, Namespace: "default", Name: name, Node: "n1"})
		write(kube.Request{Verb: kube.Delete, Kind: pods, Namespace: "default", Name: name, DeleteOptions: *metav1.NewDeleteOptions(0)})
	}
}

func BenchmarkAPIClientGetAndUpdate(b *testing.B) {
	kernel, c := apiOnly(b)
	deployments, ctx := c.Connect(kernel.Running()).Kubernetes.AppsV1().Deployments("default"), context.Background()
	_, err := deployments.Create(ctx, webDeployment(), metav1.CreateOptions{})
	for err == nil && b.Loop() {
		web, _ := deployments.Get(ctx, "web", metav1.GetOptions{})
		*web.Spec.Replicas++
		if _, err = deployments.Update(ctx, web, metav1.UpdateOptions{}); err == nil {
			err = kernel.Run(time.Millisecond)
		}
	}
	if err != nil {
		b.Fatal(err)
	}
}

// The pods come in no order, and the indexes are in use, as in a running cluster.
func BenchmarkAPIRestore150000Pods(b *testing.B) {
	for b.Loop() {
		c, write := writer(b)
		template := storedTemplate(write)
		c.View().List(kube.Pods.GroupKind, "")
		c.View().OnNode("")
		for _, i := range rand.Perm(150_000) {
			pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: fmt.Sprint("web-", i)}, Spec: template.Spec}
			pod.Spec.NodeName = fmt.Sprint("node-", i%5000)
			write(kube.Request{Verb: kube.Restore, Kind: kube.Pods.GroupKind, Object: pod})
		}
	}
}
