/* Properties of the built BPF object that no kernel we can boot would show. */
#include "support/support.h"

#include <bpf/libbpf.h>
#include <libgen.h>

static const char *object_path(void)
{
    return textf("%s/bpf/utally.bpf.o", dirname(keep(xstrdup(utally_path()))));
}

static bool holds_tail_call(const struct bpf_program *program)
{
    const struct bpf_insn *code = bpf_program__insns(program);

    for (size_t i = 0; i < bpf_program__insn_cnt(program); i++) {
        if (code[i].code == (BPF_JMP | BPF_CALL) && !code[i].src_reg &&
            code[i].imm == BPF_FUNC_tail_call)
            return true;
    }
    return false;
}

/*
 * Since Linux 6.13 a uprobe program may be given a stack that belongs to the CPU, although it can
 * be preempted by another run of itself. A program that holds a tail call never is.
 */
Test(object, cannot_be_given_a_private_stack)
{
    struct bpf_object *object = bpf_object__open(object_path());
    struct bpf_program *program;
    int checked = 0;

    cr_assert_not_null(object);
    bpf_object__for_each_program(program, object)
    {
        if (bpf_program__type(program) != BPF_PROG_TYPE_KPROBE)
            continue;
        cr_expect(holds_tail_call(program), "%s holds no tail call", bpf_program__name(program));
        checked++;
    }
    cr_expect_gt(checked, 0);
    bpf_object__close(object);
}

Test(object, declares_its_license)
{
    size_t size;
    const char *bytes = file_contents(object_path(), &size);

    cr_expect_not_null(memmem(bytes, size, "Dual BSD/GPL", sizeof("Dual BSD/GPL")));
}
