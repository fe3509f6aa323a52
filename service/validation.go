package service

import (
	"context"
	"errors"
	"slices"
	"strings"

	validatepb "buf.build/gen/go/bufbuild/protovalidate/protocolbuffers/go/buf/validate"
	"buf.build/go/protovalidate"
	"connectrpc.com/connect/v2"
	"connectrpc.com/validate"
	"google.golang.org/protobuf/proto"

	"github.com/folderd/folderd/internal/fault"
)

// validation enforces the rules in proto/, and reports a violation as the service reports any fault.
func validation() connect.ServerInterceptor {
	rules := validate.NewServerInterceptor(validate.WithValidator(failFast{}), validate.WithoutErrorDetails())
	return func(next connect.ServerFunc) connect.ServerFunc {
		next = rules(next)
		return func(ctx context.Context, spec connect.Spec, stream connect.ServerStream) error {
			err := next(ctx, spec, stream)
			if invalid, ok := errors.AsType[*protovalidate.ValidationError](err); ok {
				return violated(invalid.Violations[0].Proto)
			}
			return err
		}
	}
}

// failFast stops at the first violation, so that a huge bad request is refused quickly.
type failFast struct{}

func (failFast) Validate(message proto.Message, _ ...protovalidate.ValidationOption) error {
	return protovalidate.Validate(message, protovalidate.WithFailFast())
}

var queryFields = []string{
	"query", "filter", "search", "sort", "limit", "offset", "page_token",
	"aggregates", "group_by", "fields", "parent_filters",
}

func violated(violation *validatepb.Violation) error {
	reason, repair := fault.InvalidPayload, "correct it and send the call again"
	var step, index *int32
	for _, element := range violation.GetField().GetElements() {
		switch name := element.GetFieldName(); {
		case slices.Contains(queryFields, name):
			reason = fault.InvalidQuery
		case !element.HasIndex():
		case name == "steps":
			step = new(int32(element.GetIndex()))
		case index == nil && reason == fault.InvalidPayload:
			index = new(int32(element.GetIndex()))
		}
	}
	field := protovalidate.FieldPathString(violation.GetField())
	switch rule := violation.GetRuleId(); {
	case reason == fault.InvalidQuery:
	case rule == "string.max_len" || rule == "string.max_bytes":
		reason, repair = fault.ValueTooLong, "shorten it"
	case rule == "repeated.max_items" && !strings.Contains(field, "tags") || rule == "map.max_pairs":
		reason, repair = fault.LimitExceeded, "split the work into several calls"
	}
	if field != "" {
		field += ": "
	}
	failure := reason.Errorf("%.300s%s", field, violation.GetMessage()).WithRepair("%s", repair)
	failure.Detail.Step, failure.Detail.Index = step, index
	failure.Standard = validatepb.Violations_builder{Violations: []*validatepb.Violation{violation}}.Build()
	return failure
}
