// The native half of java/demo/Native.java. With HOST, a program that makes a JVM of its own.
#include <jni.h>
#include <stdio.h>
#include <time.h>

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

__attribute__((noinline)) double work_in_c(double seconds)
{
    double start = now();
    while (now() - start < seconds)
        for (volatile int i = 0; i < 100000; i++)
            continue;
    return now() - start;
}

JNIEXPORT jdouble JNICALL Java_demo_Native_down(JNIEnv *env, jclass class, jint levels,
                                                jdouble seconds)
{
    jmethodID up = (*env)->GetStaticMethodID(env, class, "up", "(ID)D");
    volatile double spent = 0; // against tail calls
    if (levels >= 0)
        spent = levels ? (*env)->CallStaticDoubleMethod(env, class, up, levels - 1, seconds)
                       : work_in_c(seconds);
    return spent;
}

#ifdef HOST
int main(int count, char **arguments)
{
    JavaVM *vm;
    JNIEnv *env;
    JavaVMOption option = {arguments[count - 1]};
    JavaVMInitArgs options = {JNI_VERSION_1_8, 1, &option};
    if (JNI_CreateJavaVM(&vm, (void **)&env, &options))
        return 1;
    jclass class = (*env)->FindClass(env, "demo/Work");
    jmethodID burn = (*env)->GetStaticMethodID(env, class, "burn", "(D)D");
    printf("truth java %f\n", (*env)->CallStaticDoubleMethod(env, class, burn, 0.3));
    (*vm)->DestroyJavaVM(vm);
    printf("truth c %f\n", work_in_c(0.1));
    return 0;
}
#endif
