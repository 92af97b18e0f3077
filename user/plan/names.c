/* What the functions of the C library and of the runtimes are known to do to their callers. */
#include "plan/planner.h"

#include <pthread.h>
#include <uthash.h>

struct family {
    unsigned traits;
    const char *names;
};

static const struct family families[] = {
    {TRAIT_HARMLESS,
     "memcpy memmove mempcpy memset memcmp bcmp bzero explicit_bzero memchr memrchr rawmemchr "
     "memmem strlen strnlen strcmp strncmp strcasecmp strncasecmp strchr strchrnul strrchr strstr "
     "strcasestr strspn strcspn strpbrk strcpy strncpy stpcpy stpncpy strcat strncat strsep "
     "strtok_r wcslen wcscmp wcschr wmemcpy wmemmove wmemset wmemcmp wmemchr __memcpy_chk "
     "__memmove_chk __memset_chk __strcpy_chk __strncpy_chk __stpcpy_chk __strcat_chk atoi atol "
     "strtol strtoul strtoll strtoull strtod strtof __isoc23_strtol __isoc23_strtoul toupper "
     "tolower __ctype_b_loc __ctype_tolower_loc __ctype_toupper_loc __errno_location getenv rand "
     "rand_r random clock_gettime clock_getres gettimeofday time clock getpid getppid gettid "
     "getuid geteuid getrusage sched_getcpu pthread_self pthread_getspecific pthread_mutex_lock "
     "pthread_mutex_trylock pthread_mutex_unlock pthread_rwlock_rdlock pthread_rwlock_wrlock "
     "pthread_rwlock_unlock pthread_spin_lock pthread_spin_unlock pthread_cond_signal "
     "pthread_cond_broadcast sem_post sqrt sqrtf cbrt pow powf exp expf exp2 log logf log2 log10 "
     "sin sinf cos cosf sincos tan tanh asin acos atan atan2 hypot fmod floor floorf ceil ceilf "
     "round trunc lround frexp ldexp modf"},
    {TRAIT_HARMLESS | TRAIT_FATAL,
     "abort _exit __stack_chk_fail __stack_chk_fail_local __assert_fail __chk_fail"},
    {TRAIT_WAITS,
     "sleep usleep nanosleep clock_nanosleep sched_yield read write pread pwrite pread64 pwrite64 "
     "readv writev open open64 openat close fsync fdatasync poll ppoll select pselect epoll_wait "
     "epoll_pwait accept accept4 connect recv recvfrom recvmsg send sendto sendmsg waitpid "
     "pthread_join pthread_cond_wait pthread_cond_timedwait pthread_cond_clockwait sem_wait "
     "sem_timedwait"},
    {TRAIT_UNWINDS | TRAIT_CANCELS, "pthread_cancel"},
    {TRAIT_USES_CALLER, "getcontext vfork __vfork clone __clone dlsym dlvsym dl_iterate_phdr"},
    {TRAIT_USES_CALLER | TRAIT_SETS_JUMP, "setjmp _setjmp sigsetjmp __sigsetjmp"},
    {TRAIT_JUMPS, "longjmp _longjmp siglongjmp __longjmp_chk __libc_longjmp __libc_siglongjmp"},
    {TRAIT_USES_CALLER | TRAIT_LOADS, "dlopen dlmopen"},
    {TRAIT_USES_CALLER | TRAIT_SWITCHES, "swapcontext"},
    {TRAIT_SWITCHES, "setcontext makecontext __morestack"},
    {TRAIT_USES_CALLER | TRAIT_WALKS,
     "backtrace unw_backtrace _Ux86_64_getcontext unw_getcontext _ULx86_64_step _Ux86_64_step "
     "unw_step mcount _mcount __fentry__ __cyg_profile_func_enter"},
    {TRAIT_USES_CALLER | TRAIT_WALKS, "_Unwind_Backtrace"},
    {TRAIT_USES_CALLER | TRAIT_UNWINDS,
     "_Unwind_RaiseException _Unwind_ForcedUnwind _Unwind_Resume_or_Rethrow"},
    {TRAIT_UNWINDS, "__cxa_throw __cxa_rethrow __gxx_personality_v0 rust_eh_personality rust_panic "
                    "__gnat_personality_v0 objc_exception_throw pthread_exit thrd_exit"},
    {TRAIT_INTERRUPTS, "pthread_setcanceltype sigaltstack"},
    {TRAIT_HANDLES_SIGNALS, "sigaction __sigaction signal __sysv_signal bsd_signal sigset"},
    {TRAIT_EXECS, "execve execv execvp execvpe execl execle execlp fexecve execveat"},
    {TRAIT_REPLACED,
     "malloc calloc realloc free memalign aligned_alloc posix_memalign _Znwm _Znam _ZdlPv _ZdaPv "
     "_ZdlPvm _ZdaPvm"},
};

struct known_name {
    char *name;
    unsigned traits;
    UT_hash_handle hh;
};

static struct known_name *known_names;

static void index_names(void)
{
    for (size_t i = 0; i < ARRAY_SIZE(families); i++) {
        for (const char *at = families[i].names; *at; at += strspn(at, " ")) {
            struct known_name *known = xcalloc(1, sizeof(*known));
            size_t length = strcspn(at, " ");

            known->name = xstrndup(at, length);
            known->traits = families[i].traits;
            HASH_ADD_KEYPTR(hh, known_names, known->name, (unsigned)length, known);
            at += length;
        }
    }
}

static struct known_name *all_names(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, index_names);
    return known_names;
}

unsigned names_traits(const char *name)
{
    struct known_name *names = all_names();
    struct known_name *known = NULL;

    if (name)
        HASH_FIND_STR(names, name, known);
    return known ? known->traits : 0;
}

void names_each(unsigned traits, void (*visit)(const char *name, void *context), void *context)
{
    for (const struct known_name *known = all_names(); known; known = known->hh.next)
        if (known->traits & traits)
            visit(known->name, context);
}

const char *names_of_callee(struct module *module, const struct callee *callee)
{
    struct symbol function;

    if (callee->import || !callee->address)
        return callee->import;
    if (!module_function_at(module, callee->address, &function))
        return NULL;
    return function.address == callee->address ? function.raw : NULL;
}

unsigned names_traits_of_call(struct module *module, const struct instruction *code)
{
    if (code->control != CONTROL_CALL)
        return 0;

    struct callee callee = code_callee(module, code);

    return names_traits(names_of_callee(module, &callee));
}
