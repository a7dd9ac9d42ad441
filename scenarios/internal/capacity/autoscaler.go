package capacity

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corehelpers "k8s.io/component-helpers/scheduling/corev1"
	"sigs.k8s.io/yaml"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/scenarios/internal/invariants"
	"github.com/upsim/upsim/scenarios/internal/machines"
)

const (
	statusName = "cluster-autoscaler-status"
	// expendable is the priority below which a pod gets no node.
	expendable = -10
	// The autoscaler stops while more nodes than both of these are not ready.
	mostUnready, mostUnreadyPercent = 3, 45
	// groupAnnotation marks the nodes that it has added.
	groupAnnotation = "upsim/autoscaler-group"
)

// autoscaler is the cluster autoscaler, as its status shows it.
type autoscaler struct {
	groups []*nodeGroup
	// added counts by group the nodes that it has added, and halted is set while too many are not ready.
	added  map[string]int
	halted bool
}

type nodeGroup struct {
	Name   string `json:"name"`
	Health struct {
		MaxSize int `json:"maxSize"`
	} `json:"health"`
	size int
	// templates has one for each zone.
	templates []*corev1.Node
}

func newAutoscaler(c *Capacity) *autoscaler {
	all := kube.ConfigMaps.List(c.view, "")
	at := slices.IndexFunc(all, func(status *corev1.ConfigMap) bool { return status.Name == statusName })
	if at < 0 {
		return nil
	}
	groups := readGroups(all[at].Data["status"])
	for _, node := range kube.Nodes.List(c.view, "") {
		group := groupOf(node, groups)
		if group == nil {
			continue
		}
		group.size++
		if !slices.ContainsFunc(group.templates, func(other *corev1.Node) bool { return machines.Zone(other) == machines.Zone(node) }) {
			template := c.Machines.Template(node)
			metav1.SetMetaDataAnnotation(&template.ObjectMeta, groupAnnotation, group.Name)
			group.templates = append(group.templates, template)
		}
	}
	var unknown []string
	for _, group := range groups {
		if group.size == 0 {
			unknown = append(unknown, group.Name)
		}
	}
	if subject := kube.KeyOf(all[at]).String(); len(groups) == 0 {
		c.Warn(invariants.Assumed, subject, "no node is added: the autoscaler's status names no node group")
	} else if len(unknown) > 0 {
		c.Warn(invariants.Assumed, subject, "no node is added to a group that has none to copy: "+invariants.Listed(unknown))
	}
	return &autoscaler{groups: groups}
}

// groupInText matches a group in the status of autoscalers before 1.30.
var groupInText = regexp.MustCompile(`Name:\s+(\S+)\s+Health:.*maxSize=(\d+)`)

func readGroups(status string) []*nodeGroup {
	var parsed struct {
		NodeGroups []*nodeGroup `json:"nodeGroups"`
	}
	if yaml.Unmarshal([]byte(status), &parsed) == nil && len(parsed.NodeGroups) > 0 {
		return slices.DeleteFunc(parsed.NodeGroups, func(group *nodeGroup) bool { return group == nil })
	}
	var groups []*nodeGroup
	for _, match := range groupInText.FindAllStringSubmatch(status, -1) {
		group := &nodeGroup{Name: match[1]}
		// Only a number that overflows fails, and that gives the largest.
		group.Health.MaxSize, _ = strconv.Atoi(match[2])
		groups = append(groups, group)
	}
	return groups
}

// groupOf finds a node's group by its name, as the status lists no nodes. Most
// clouds begin a machine's name with its group's. The others put the pool's name in the group's.
func groupOf(node *corev1.Node, groups []*nodeGroup) (found *nodeGroup) {
	base := func(group *nodeGroup) string {
		return strings.TrimSuffix(group.Name[strings.LastIndex(group.Name, "/")+1:], "-grp")
	}
	for _, group := range groups {
		if strings.HasPrefix(machines.MachineName(node), base(group)) && (found == nil || len(base(group)) > len(base(found))) {
			found = group
		}
	}
	if found != nil {
		return found
	}
	// Of eks-web-1f2e and eks-web-large-3d4c, the shorter is that of the pool web.
	for _, group := range groups {
		if strings.Contains("-"+machines.DNSName(base(group))+"-", "-"+machines.DNSName(machines.Group(node))+"-") && (found == nil || len(base(group)) < len(base(found))) {
			found = group
		}
	}
	return found
}

func (a *autoscaler) begin(nodes []*corev1.Node) {
	a.added = map[string]int{}
	unready := 0
	for _, node := range nodes {
		a.added[node.Annotations[groupAnnotation]]++
		if node.UID != "" && !kube.NodeReady(node) {
			unready++
		}
	}
	a.halted = unready > mostUnready && 100*unready > mostUnreadyPercent*len(nodes)
}

func (a *autoscaler) offers(pod *corev1.Pod, added []*corev1.Node) (offers []*corev1.Node) {
	if a.halted || corehelpers.PodPriority(pod) < expendable {
		return nil
	}
	for _, group := range a.groups {
		size := group.size + a.added[group.Name]
		for _, node := range added {
			if node.Annotations[groupAnnotation] == group.Name {
				size++
			}
		}
		if size < group.Health.MaxSize {
			for _, template := range group.templates {
				offers = append(offers, template.DeepCopy())
			}
		}
	}
	return offers
}
