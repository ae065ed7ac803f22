"""The functions of glibc whose names are one word, and so may be chosen for something else."""

C_LIBRARY = frozenset(
    """
    a64l abort abs accept accept4 access acct acos acosf acosh acoshf acoshl acosl addmntent
    addseverity adjtime adjtimex alarm alphasort arc4random asctime asin asinf asinh asinhf asinhl
    asinl asprintf atan atan2 atan2f atan2l atanf atanh atanhf atanhl atanl atexit atof atoi atol
    atoll backtrace basename bcmp bcopy bind bindresvport bindtextdomain brk bsearch btowc bzero
    c16rtomb c32rtomb c8rtomb cabs cabsf cabsl cacos cacosf cacosh cacoshf cacoshl cacosl calloc
    canonicalize canonicalizef canonicalizel capget capset carg cargf cargl casin casinf casinh
    casinhf casinhl casinl catan catanf catanh catanhf catanhl catanl catclose catgets catopen cbrt
    cbrtf cbrtl ccos ccosf ccosh ccoshf ccoshl ccosl ceil ceilf ceill cexp cexpf cexpl cfgetispeed
    cfgetospeed cfmakeraw cfsetispeed cfsetospeed cfsetspeed chdir chflags chmod chown chroot cimag
    cimagf cimagl clearenv clearerr clock clog clog10 clog10f clog10l clogf clogl clone close
    closedir closefrom closelog confstr conj conjf conjl connect copysign copysignf copysignl cos
    cosf cosh coshf coshl cosl cpow cpowf cpowl cproj cprojf cprojl creal crealf creall creat csin
    csinf csinh csinhf csinhl csinl csqrt csqrtf csqrtl ctan ctanf ctanh ctanhf ctanhl ctanl ctermid
    ctime cuserid daddl daemon dcgettext dcngettext ddivl dfmal dgettext difftime dirfd dirname div
    dladdr dladdr1 dlclose dlerror dlinfo dlmopen dlopen dlsym dlvsym dmull dngettext dprintf
    drand48 drem dremf dreml dsqrtl dsubl dup dup2 dup3 duplocale dysize eaccess ecvt endaliasent
    endfsent endgrent endhostent endmntent endnetent endnetgrent endprotoent endpwent endrpcent
    endservent endsgent endspent endttyent endusershell endutent endutxent erand48 erf erfc erfcf
    erfcl erff erfl err error errx euidaccess eventfd execl execle execlp execv execve execveat
    execvp execvpe exit exp exp10 exp10f exp10l exp2 exp2f exp2l expf expl expm1 expm1f expm1l fabs
    fabsf fabsl faccessat fadd faddl fallocate fchdir fchflags fchmod fchmodat fchown fchownat
    fclose fcloseall fcntl fcvt fdatasync fdim fdimf fdiml fdiv fdivl fdopen fdopendir feclearexcept
    fedisableexcept feenableexcept fegetenv fegetexcept fegetexceptflag fegetmode fegetround
    feholdexcept feof feraiseexcept ferror fesetenv fesetexcept fesetexceptflag fesetmode fesetround
    fetestexcept fetestexceptflag feupdateenv fexecve fflush ffma ffmal ffs ffsl ffsll fgetc
    fgetgrent fgetpos fgetpwent fgets fgetsgent fgetspent fgetwc fgetws fgetxattr fileno finite
    finitef finitel flistxattr flock flockfile floor floorf floorl fma fmaf fmal fmax fmaxf fmaximum
    fmaximumf fmaximuml fmaxl fmaxmag fmaxmagf fmaxmagl fmemopen fmin fminf fminimum fminimumf
    fminimuml fminl fminmag fminmagf fminmagl fmod fmodf fmodl fmtmsg fmul fmull fnmatch fopen
    fopencookie fork forkpty fpathconf fprintf fputc fputs fputwc fputws fread free freeaddrinfo
    freeifaddrs freelocale fremovexattr freopen frexp frexpf frexpl fromfp fromfpf fromfpl fromfpx
    fromfpxf fromfpxl fscanf fsconfig fseek fseeko fsetpos fsetxattr fsmount fsopen fspick fsqrt
    fsqrtl fstat fstatat fstatfs fstatvfs fsub fsubl fsync ftell ftello ftime ftok ftruncate
    ftrylockfile ftw funlockfile futimens futimes futimesat fwide fwprintf fwrite fwscanf gamma
    gammaf gammal gcvt getaddrinfo getaliasbyname getaliasent getauxval getc getchar getcontext
    getcpu getcwd getdate getdelim getdirentries getdomainname getdtablesize getegid getentropy
    getenv geteuid getfsent getfsfile getfsspec getgid getgrent getgrgid getgrnam getgrouplist
    getgroups gethostbyaddr gethostbyname gethostbyname2 gethostent gethostid gethostname getifaddrs
    getipv4sourcefilter getitimer getline getloadavg getlogin getmntent getnameinfo getnetbyaddr
    getnetbyname getnetent getnetgrent getopt getpagesize getpass getpayload getpayloadf getpayloadl
    getpeername getpgid getpgrp getpid getppid getpriority getprotobyname getprotobynumber
    getprotoent getpt getpw getpwent getpwnam getpwuid getrandom getresgid getresuid getrlimit
    getrpcbyname getrpcbynumber getrpcent getrusage gets getservbyname getservbyport getservent
    getsgent getsgnam getsid getsockname getsockopt getsourcefilter getspent getspnam getsubopt
    gettext gettid gettimeofday getttyent getttynam getuid getusershell getutent getutid getutline
    getutmp getutmpx getutxent getutxid getutxline getw getwc getwchar getwd getxattr glob globfree
    gmtime grantpt gsignal gtty hasmntopt hcreate hdestroy herror hsearch hstrerror htonl htons
    hypot hypotf hypotl iconv ilogb ilogbf ilogbl imaxabs imaxdiv index initgroups initstate innetgr
    insque ioctl ioperm iopl iruserok isalnum isalpha isascii isatty isblank iscntrl isctype isdigit
    isfdtype isgraph isinf isinff isinfl islower isnan isnanf isnanl isprint ispunct isspace isupper
    iswalnum iswalpha iswblank iswcntrl iswctype iswdigit iswgraph iswlower iswprint iswpunct
    iswspace iswupper iswxdigit isxdigit j0 j0f j0l j1 j1f j1l jn jnf jnl jrand48 kill killpg
    klogctl l64a labs lchmod lchown lckpwdf lcong48 ldexp ldexpf ldexpl ldiv lfind lgamma lgammaf
    lgammal lgetxattr link linkat listen listxattr llabs lldiv llistxattr llogb llogbf llogbl llrint
    llrintf llrintl llround llroundf llroundl localeconv localtime lockf log log10 log10f log10l
    log1p log1pf log1pl log2 log2f log2l logb logbf logbl logf login logl logout logwtmp longjmp
    lrand48 lremovexattr lrint lrintf lrintl lround lroundf lroundl lsearch lseek lsetxattr lstat
    lutimes madvise makecontext mallinfo mallinfo2 malloc mallopt mblen mbrlen mbrtoc16 mbrtoc32
    mbrtoc8 mbrtowc mbsinit mbsnrtowcs mbsrtowcs mbstowcs mbtowc mcheck mcount memalign memccpy
    memchr memcmp memcpy memfrob memmem memmove mempcpy memrchr memset mincore mkdir mkdirat mkdtemp
    mkfifo mkfifoat mknod mknodat mkostemp mkostemps mkstemp mkstemps mktemp mktime mlock mlock2
    mlockall mmap modf modff modfl moncontrol monstartup mount mprobe mprotect mrand48 mremap msgctl
    msgget msgrcv msgsnd msync mtrace munlock munlockall munmap muntrace nan nanf nanl nanosleep
    nearbyint nearbyintf nearbyintl newlocale nextafter nextafterf nextafterl nextdown nextdownf
    nextdownl nexttoward nexttowardf nexttowardl nextup nextupf nextupl nftw ngettext nice nrand48
    ntohl ntohs open openat opendir openlog openpty pathconf pause pclose perror personality pipe
    pipe2 poll popen pow powf powl ppoll prctl pread preadv preadv2 preadv64v2 printf prlimit profil
    pselect psiginfo psignal ptrace ptsname putc putchar putenv putgrent putpwent puts putsgent
    putspent pututline pututxline putw putwc putwchar pvalloc pwrite pwritev pwritev2 pwritev64v2
    qecvt qfcvt qgcvt qsort quotactl raise rand random rawmemchr rcmd read readahead readdir
    readlink readlinkat readv realloc reallocarray realpath reboot recv recvfrom recvmmsg recvmsg
    regcomp regerror regexec regfree remainder remainderf remainderl remove removexattr remque
    remquo remquof remquol rename renameat renameat2 revoke rewind rewinddir rexec rindex rint rintf
    rintl rmdir round roundeven roundevenf roundevenl roundf roundl rpmatch rresvport ruserok
    ruserpass sbrk scalb scalbf scalbl scalbln scalblnf scalblnl scalbn scalbnf scalbnl scandir
    scandirat scanf seed48 seekdir select semctl semget semop semtimedop send sendfile sendmmsg
    sendmsg sendto setaliasent setbuf setbuffer setcontext setdomainname setegid setenv seteuid
    setfsent setfsgid setfsuid setgid setgrent setgroups sethostent sethostid sethostname
    setipv4sourcefilter setitimer setjmp setlinebuf setlocale setlogin setlogmask setmntent
    setnetent setnetgrent setns setpayload setpayloadf setpayloadl setpayloadsig setpayloadsigf
    setpayloadsigl setpgid setpgrp setpriority setprotoent setpwent setregid setresgid setresuid
    setreuid setrlimit setrpcent setservent setsgent setsid setsockopt setsourcefilter setspent
    setstate settimeofday setttyent setuid setusershell setutent setutxent setvbuf setxattr
    sgetsgent sgetspent shmat shmctl shmdt shmget shutdown sigaction sigaddset sigaltstack sigandset
    sigblock sigdelset sigemptyset sigfillset siggetmask sighold sigignore siginterrupt
    sigisemptyset sigismember siglongjmp signal signalfd significand significandf significandl
    sigorset sigpause sigpending sigprocmask sigqueue sigrelse sigreturn sigset sigsetmask sigstack
    sigsuspend sigtimedwait sigwait sigwaitinfo sin sincos sincosf sincosl sinf sinh sinhf sinhl
    sinl sleep snprintf sockatmark socket socketpair splice sprintf sprofil sqrt sqrtf sqrtl srand
    srand48 srandom sscanf ssignal stat statfs statvfs statx stpcpy stpncpy strcasecmp strcasestr
    strcat strchr strchrnul strcmp strcoll strcpy strcspn strdup strerror strfmon strfromd strfromf
    strfroml strfry strftime strlen strncasecmp strncat strncmp strncpy strndup strnlen strpbrk
    strptime strrchr strsep strsignal strspn strstr strtod strtof strtoimax strtok strtol strtold
    strtoll strtoq strtoul strtoull strtoumax strtouq strverscmp strxfrm stty swab swapcontext
    swapoff swapon swprintf swscanf symlink symlinkat sync syncfs syscall sysconf sysinfo syslog
    system tan tanf tanh tanhf tanhl tanl tcdrain tcflow tcflush tcgetattr tcgetpgrp tcgetsid
    tcsendbreak tcsetattr tcsetpgrp tdelete tdestroy tee telldir tempnam textdomain tfind tgamma
    tgammaf tgammal tgkill time timegm timelocal times tmpfile tmpnam toascii tolower totalorder
    totalorderf totalorderl totalordermag totalordermagf totalordermagl toupper towctrans towlower
    towupper trunc truncate truncf truncl tsearch ttyname ttyslot twalk tzset ualarm ufromfp
    ufromfpf ufromfpl ufromfpx ufromfpxf ufromfpxl ulckpwdf ulimit umask umount umount2 uname ungetc
    ungetwc unlink unlinkat unlockpt unsetenv unshare updwtmp updwtmpx uselocale usleep utime
    utimensat utimes utmpname utmpxname valloc vasprintf vdprintf verr verrx versionsort vfork
    vfprintf vfscanf vfwprintf vfwscanf vhangup vlimit vmsplice vprintf vscanf vsnprintf vsprintf
    vsscanf vswprintf vswscanf vsyslog vwarn vwarnx vwprintf vwscanf wait wait3 wait4 waitid waitpid
    warn warnx wcpcpy wcpncpy wcrtomb wcscasecmp wcscat wcschr wcschrnul wcscmp wcscoll wcscpy
    wcscspn wcsdup wcsftime wcslen wcsncasecmp wcsncat wcsncmp wcsncpy wcsnlen wcsnrtombs wcspbrk
    wcsrchr wcsrtombs wcsspn wcsstr wcstod wcstof wcstoimax wcstok wcstol wcstold wcstoll wcstombs
    wcstoq wcstoul wcstoull wcstoumax wcstouq wcswcs wcswidth wcsxfrm wctob wctomb wctrans wctype
    wcwidth wmemchr wmemcmp wmemcpy wmemmove wmempcpy wmemset wordexp wordfree wprintf write writev
    wscanf y0 y0f y0l y1 y1f y1l yn ynf ynl
    """.split()  # noqa: SIM905
)
