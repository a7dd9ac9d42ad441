package precondition

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/orchestrator/internal/status"
	"github.com/upsim/upsim/sim"
)

const overridesSet = "ClusterVersionOverridesSet"

// Objection is one cause of Upgradeable=False.
type Objection struct {
	// Holder is the object that objects.
	Holder          string
	Reason, Message string
}

// Cluster is what bears on Upgradeable, apart from the ClusterVersion.
type Cluster struct {
	Operators []*api.ClusterOperator
	// Gates and Acks are the data of the ConfigMaps admin-gates and admin-acks.
	Gates, Acks map[string]string
	// Deleting lists the objects that a release deleted and that are not yet gone.
	Deleting []sim.Key
}

const clusterVersion = "ClusterVersion/" + api.ClusterVersionName

// Objections lists all that holds back a minor update.
func Objections(cv *api.ClusterVersion, cluster Cluster) []Objection {
	objections := Overrides(cv)
	for _, operator := range cluster.Operators {
		if condition := api.FindCondition(operator.Status.Conditions, api.Upgradeable); condition.Status == metav1.ConditionFalse {
			objection := Objection{"ClusterOperator/" + operator.Name, condition.Reason,
				fmt.Sprintf("Cluster operator %s should not be upgraded between minor versions: %s", operator.Name, condition.Message)}
			if objection.Reason == "" {
				objection.Reason = "ClusterOperatorNotUpgradeable"
			}
			objections = append(objections, objection)
		}
	}
	objections = append(objections, unacknowledged(cv.Status.Desired.Version, cluster)...)
	for _, key := range cluster.Deleting {
		objections = append(objections, Objection{key.String(), "ResourceDeletesInProgress", key.String() + " is still being deleted"})
	}
	if status.Updating(&cv.Status) {
		objections = append(objections, Objection{clusterVersion, "UpdateInProgress", "An update to " + cv.Status.Desired.Version + " is in progress"})
	}
	return objections
}

// Overrides returns the objection that unmanaged overrides raise, if there are any.
func Overrides(cv *api.ClusterVersion) []Objection {
	var names []string
	for _, override := range cv.Spec.Overrides {
		if override.Unmanaged {
			names = append(names, sim.Key{Kind: override.Kind, Namespace: override.Namespace, Name: override.Name}.String())
		}
	}
	if len(names) == 0 {
		return nil
	}
	return []Objection{{clusterVersion, overridesSet,
		"spec.overrides leaves " + strings.Join(names, ", ") + " unmanaged, so it may not be safe to apply this update; remove the overrides first"}}
}

// Inherited returns the objection in a status that another operator wrote, whose
// causes may be out of sight. One about overrides is not: those are in the spec.
func Inherited(cv *api.ClusterVersion) []Objection {
	condition := api.FindCondition(cv.Status.Conditions, api.Upgradeable)
	if condition.Status != metav1.ConditionFalse || condition.Reason == overridesSet || condition.Reason == "ClusterVersionOverrides" {
		return nil
	}
	return []Objection{{clusterVersion, condition.Reason, condition.Message}}
}

// WithInherited adds the inherited objection, unless one of the others repeats it.
func WithInherited(cv *api.ClusterVersion, objections []Objection) []Objection {
	inherited := slices.DeleteFunc(Inherited(cv), func(old Objection) bool {
		return slices.ContainsFunc(objections, func(o Objection) bool { return o.Reason == old.Reason && o.Message == old.Message })
	})
	return append(inherited, objections...)
}

// gateName is ack-MAJOR.MINOR-DESCRIPTION.
var gateName = regexp.MustCompile(`^ack-(\d+\.\d+)-[^-]`)

func unacknowledged(version string, cluster Cluster) (objections []Objection) {
	const holder = "ConfigMap/openshift-config-managed/admin-gates"
	for _, name := range slices.Sorted(maps.Keys(cluster.Gates)) {
		switch match := gateName.FindStringSubmatch(name); {
		case match == nil:
			objections = append(objections, Objection{holder, "AdminAckConfigMapGateNameError",
				fmt.Sprintf("The gate %q in admin-gates is not named ack-MAJOR.MINOR-DESCRIPTION", name)})
		case strings.HasPrefix(version, match[1]+".") && cluster.Acks[name] != "true":
			objections = append(objections, Objection{holder, "AdminAckRequired",
				fmt.Sprintf(`%s (to go on, set %s to "true" in ConfigMap/openshift-config/admin-acks)`, cluster.Gates[name], name)})
		}
	}
	return objections
}

// Combine gives the reason and message of Upgradeable=False for one or more objections.
func Combine(objections []Objection) (reason, message string) {
	if len(objections) == 1 {
		return objections[0].Reason, objections[0].Message
	}
	var reasons, lines []string
	for _, objection := range objections {
		kind := objection.Reason
		if strings.HasPrefix(objection.Holder, "ClusterOperator/") {
			kind = "ClusterOperatorsNotUpgradeable"
		}
		reasons = append(reasons, kind)
		lines = append(lines, objection.Reason+": "+objection.Message)
	}
	reason = "MultipleReasons"
	if reasons = slices.Compact(reasons); len(reasons) == 1 {
		reason = reasons[0]
	}
	return reason, status.List("The cluster should not be upgraded between minor versions, for several reasons:", lines)
}
