package operators

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/scenarios/internal/admin"
)

const (
	osdBudget = "rook-ceph-osd"
	// cephRecovery is how long placement groups take to be clean once every OSD is back.
	cephRecovery = time.Minute
)

// rook lets one failure domain go at a time. While an OSD is down, it swaps the
// one budget of all OSDs for budgets of zero on the other domains.
var rook = &operator{
	name: "rook", selector: labelled("app", osdBudget), group: byLabel("app"),
	advice: "Rook blocks the other failure domains until every OSD is back and Ceph is clean. Repair the OSD that is down, or let it return to its node.",
	react: func(s *Stage, osds []*corev1.Pod) (err error) {
		namespace, kind := osds[0].Namespace, "host"
		for _, pool := range s.custom("ceph.rook.io", "CephBlockPool", namespace) {
			kind = cmp.Or(admin.Text(pool, "spec", "failureDomain"), kind)
		}
		label := "topology-location-" + kind
		blocking := slices.DeleteFunc(kube.Budgets.List(s.view, namespace), func(b *policyv1.PodDisruptionBudget) bool { return !strings.HasPrefix(b.Name, osdBudget+"-") })
		whole, down := kube.Budgets.Get(s.view, namespace, osdBudget), slices.IndexFunc(osds, unready)
		switch {
		case down >= 0 && whole != nil && osds[down].Labels[label] != "":
			for _, osd := range osds {
				if domain := osd.Labels[label]; domain != osds[down].Labels[label] {
					err = errors.Join(err, s.ensureBudget(metav1.ObjectMeta{Namespace: namespace, Name: osdBudget + "-" + kind + "-" + domain},
						policyv1.PodDisruptionBudgetSpec{MaxUnavailable: new(intstr.FromInt32(0)), Selector: labelled(label, domain)}, "another failure domain is down"))
				}
			}
			return cmp.Or(err, s.remove(whole, "one failure domain may go down whole"))
		case len(blocking) > 0 && s.readyFor(osds, cephRecovery):
			err = s.ensureBudget(metav1.ObjectMeta{Namespace: namespace, Name: osdBudget},
				policyv1.PodDisruptionBudgetSpec{MaxUnavailable: new(intstr.FromInt32(1)), Selector: labelled("app", osdBudget)}, "Ceph is clean")
			for _, budget := range blocking {
				err = errors.Join(err, s.remove(budget, "Ceph is clean"))
			}
		}
		return err
	},
}
