package store

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"

	"modernc.org/libc"
	sqlite3 "modernc.org/sqlite/lib"
)

var workByTenant sync.Map

func init() {
	afterExec = func(tx *Tx, statements []statement) {
		countWork(tx, statements)
		checkRouting(tx, statements)
	}
}

// CountWork returns a counter of the work that the database does for a tenant from now on, in rows.
// It adds up what SQLite's virtual machine reports, or what PostgreSQL says when it runs each query again.
func CountWork(tenant string) *atomic.Int64 {
	work := new(atomic.Int64)
	workByTenant.Store(tenant, work)
	return work
}

func countWork(tx *Tx, statements []statement) {
	const stepsPerRow, rowsPerStatement = 10, 10
	for _, st := range statements {
		if len(st.args) == 0 {
			continue
		}
		counter, counted := workByTenant.Load(fmt.Sprint(st.args[0]))
		if !counted {
			continue
		}
		work := counter.(*atomic.Int64)
		work.Add(rowsPerStatement)
		if s, isSQLite := tx.session.(*sqliteSession); isSQLite {
			work.Add(takeSteps(s) / stepsPerRow)
		} else if strings.HasPrefix(st.sql, "SELECT") || strings.HasPrefix(st.sql, "WITH") {
			work.Add(explainedRows(tx, st))
		}
	}
}

// takeSteps returns the steps that a connection's statements have run since it was last asked.
func takeSteps(s *sqliteSession) (steps int64) {
	tls := libc.NewTLS()
	defer tls.Close()
	for stmt := sqlite3.Xsqlite3_next_stmt(tls, s.handle, 0); stmt != 0; stmt = sqlite3.Xsqlite3_next_stmt(tls, s.handle, stmt) {
		steps += int64(sqlite3.Xsqlite3_stmt_status(tls, stmt, sqlite3.SQLITE_STMTSTATUS_VM_STEP, 1))
	}
	return steps
}

// A planNode is a step of a plan that PostgreSQL has run. Its rows are those of one loop.
type planNode struct {
	Loops       float64 `json:"Actual Loops"`
	Rows        float64 `json:"Actual Rows"`
	Filtered    float64 `json:"Rows Removed by Filter"`
	JoinDropped float64 `json:"Rows Removed by Join Filter"`
	Rechecked   float64 `json:"Rows Removed by Index Recheck"`
	Plans       []planNode
}

func (n planNode) work() float64 {
	work := n.Loops * max(1, n.Rows+n.Filtered+n.JoinDropped+n.Rechecked)
	for _, child := range n.Plans {
		work += child.work()
	}
	return work
}

func explainedRows(tx *Tx, st statement) int64 {
	var text []byte
	var plans []struct{ Plan planNode }
	err := tx.session.run(tx.ctx, []statement{{sql: "EXPLAIN (ANALYZE, TIMING OFF, FORMAT JSON) " + st.sql, args: st.args, scan: into(&text)}})
	if err == nil {
		err = json.Unmarshal(text, &plans)
	}
	if err != nil {
		panic(err) // The call fails with it.
	}
	return int64(plans[0].Plan.work())
}
