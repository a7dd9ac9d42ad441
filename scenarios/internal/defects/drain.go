package defects

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/upsim/upsim/internal/seams"
)

var _ = register(
	Defect{
		Name:    "delete-instead-of-evict",
		Summary: "A drain deletes pods, which no disruption budget can refuse.",
		Install: func(s *seams.Seams) {
			s.Drain.Evict = func(ctx context.Context, client kubernetes.Interface, pod *corev1.Pod) error {
				return client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, metav1.DeleteOptions{})
			}
		},
	},
	Defect{
		Name:    "one-node-too-many",
		Summary: "A pool takes down one node more than maxUnavailable allows.",
		Install: func(s *seams.Seams) {
			s.Drain.Capacity = func(maxUnavailable, unavailable, failing int) int {
				return maxUnavailable - unavailable - failing + 1
			}
		},
	},
	Defect{
		Name:    "no-uncordon",
		Summary: "An updated node is left cordoned.",
		Install: func(s *seams.Seams) { s.Drain.Uncordon = func(*corev1.Node) {} },
	},
	Defect{
		Name:    "reboot-after-drain-timeout",
		Summary: "A drain attempt that times out counts as done, and the node reboots under its remaining pods.",
		Install: func(s *seams.Seams) { s.Drain.Judge = func(error) error { return nil } },
	},
)
