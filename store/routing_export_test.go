package store

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
)

// A routingCheck looks at the plan of each of a tenant's statements.
type routingCheck struct {
	tenant  string
	report  func(table, sql string)
	checked atomic.Int64
}

var routingByTenant sync.Map

// CheckRouting reports, from now on, each scan in a tenant's statements that PostgreSQL's planner does not know
// to be limited to that tenant. It returns a counter of the scans that it has looked at.
func CheckRouting(tenant string, report func(table, sql string)) *atomic.Int64 {
	check := &routingCheck{tenant: tenant, report: report}
	routingByTenant.Store(tenant, check)
	return &check.checked
}

type plannedScan struct {
	Type    string `json:"Node Type"`
	Table   string `json:"Relation Name"`
	Index   string `json:"Index Cond"`
	Recheck string `json:"Recheck Cond"`
	Filter  string
	Plans   []plannedScan
}

func checkRouting(tx *Tx, statements []statement) {
	for _, st := range statements {
		if len(st.args) == 0 {
			continue
		}
		check, wanted := routingByTenant.Load(fmt.Sprint(st.args[0]))
		if !wanted {
			continue
		}
		var text []byte
		var plans []struct{ Plan plannedScan }
		explain := statement{sql: "EXPLAIN (FORMAT JSON) " + st.sql, args: st.args, scan: into(&text)}
		err := tx.session.run(tx.ctx, []statement{explain})
		if err == nil {
			err = json.Unmarshal(text, &plans)
		}
		if err != nil {
			panic(err) // The call fails with it.
		}
		check.(*routingCheck).visit(plans[0].Plan, st.sql)
	}
}

func (c *routingCheck) visit(node plannedScan, sql string) {
	if node.Table != "" && node.Type != "ModifyTable" {
		c.checked.Add(1)
		if !strings.Contains(node.Index+node.Recheck+node.Filter, " = '"+c.tenant+"'::text") {
			c.report(node.Table, sql)
		}
	}
	for _, child := range node.Plans {
		c.visit(child, sql)
	}
}
