package schema

import (
	"fmt"
	"slices"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/wire"
)

// mismatch is a fault in the arguments. Each enclosing object or array adds to its path on the way out.
type mismatch struct {
	path            []any // keys and indexes, innermost first
	reason          fault.Reason
	problem, repair string
}

func mismatchf(format string, args ...any) *mismatch {
	return &mismatch{reason: fault.InvalidPayload, problem: fmt.Sprintf(format, args...)}
}

func (m *mismatch) withRepair(format string, args ...any) *mismatch {
	m.repair = fmt.Sprintf(format, args...)
	return m
}

func (m *mismatch) within(keyOrIndex any) *mismatch {
	m.path = append(m.path, keyOrIndex)
	return m
}

// err returns the error that the caller sees, or nil if m is nil.
func (m *mismatch) err() error {
	if m == nil {
		return nil
	}
	failure := m.reason.Errorf("the call %s", m.problem).WithRepair("%s", m.repair)
	var place string
	for _, part := range slices.Backward(m.path) {
		i, isIndex := part.(int)
		switch {
		case !isIndex:
			place += fmt.Sprintf(".%.64s", wire.Clean(part.(string)))
			continue
		case place == ".steps":
			failure.Detail.Step = new(int32(i))
		case failure.Detail.Index == nil:
			failure.Detail.Index = new(int32(i))
		}
		place += fmt.Sprintf("[%d]", i)
	}
	if place != "" {
		failure.Problem = fmt.Sprintf("`%s` %s", place[1:], m.problem)
	}
	return failure
}
