package cluster_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/sim"
)

func TestCluster(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Cluster")
}

// apiOnly returns a cluster with no components, and its kernel.
func apiOnly(t interface {
	Cleanup(func())
	Fatal(...any)
},
) (*sim.Kernel, *cluster.Cluster) {
	kernel := sim.New(sim.Options{Seed: 1})
	t.Cleanup(kernel.Close)
	c, err := cluster.New(kernel, cluster.Options{APIOnly: true})
	if err != nil {
		t.Fatal(err)
	}
	return kernel, c
}

func webPod(name, node string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name, Labels: map[string]string{"app": "web", "name": name}},
		Spec: corev1.PodSpec{NodeName: node, Containers: []corev1.Container{
			{Name: "main", Image: "web:1", Ports: []corev1.ContainerPort{{Name: "http", ContainerPort: 80}}},
		}},
	}
}

func webDeployment() *appsv1.Deployment {
	pod := webPod("web", "")
	return &appsv1.Deployment{ObjectMeta: pod.ObjectMeta, Spec: appsv1.DeploymentSpec{
		Selector: &metav1.LabelSelector{MatchLabels: pod.Labels},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: pod.Labels}, Spec: pod.Spec},
	}}
}

// errorOf drops the empty object that a typed client returns with an error.
func errorOf[T any](_ T, err error) error { return err }
